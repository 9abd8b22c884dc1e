/*
 * cli.h - what the commands share.
 */
#pragma once

#include "base/config.h"
#include "base/error.h"
#include "store/table.h"
#include "sys/watch.h"

typedef struct Command Command;

typedef struct {
	const Command *command;
	int argc; /* after cli_parse(), the operands alone */
	char **argv;
	char *path; /* of the desk: absolute, once parsed */
	int root;   /* the desk, once open */
	int status; /* to exit with, if the command returns true */
	Time now;
} Cli;

typedef bool CommandRun(Cli *cli, GError **err);

/* Reads the options, -d among them, and checks that from least to most (-1: any) operands
 * remain. */
bool cli_parse(Cli *cli, const GOptionEntry *options, int least, int most, GError **err);

/* cli_parse(), then opens the desk. */
bool cli_open(Cli *cli, const GOptionEntry *options, int least, int most, GError **err);

/*
 * Root, at another's desk, becomes its owner for good: root's files would lock the
 * owner out, and the owner's tools and symlinks must not have root's rights.
 */
bool cli_become_owner(const Cli *cli, GError **err);

#define CLI_JSON_OPTION(flag)                                                            \
	{                                                                                \
		"json", 0, 0, G_OPTION_ARG_NONE, flag, "Print JSON", NULL                \
	}

typedef enum {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_FAINT,
	STYLE_ALARM,
} Style;

/* The escape that starts a style; "" unless stdout is a terminal and NO_COLOR is unset.
 */
const char *cli_style(Style style);

void cli_print_json(const json_t *value);

/* Prints an array of arrays of strings as aligned columns of plain text, under heading.
 */
void cli_print_columns(const char *const *heading, const json_t *rows);

/* The desk's time zone, or the machine's if the config cannot be read. */
GTimeZone *cli_zone(const Cli *cli);

/* Leaves an order, which it takes, in spool/control/. If a daemon runs, waits until it
 * obeyed. */
bool cli_order(Cli *cli, json_t *order, GError **err);

/* While the Watch lives, a change in dir, or the daemon's end, makes cli_wait() return.
 */
Watch *cli_watch(const Cli *cli, const char *dir, GError **err);
void cli_wait(void);
