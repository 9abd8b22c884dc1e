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
	int argc;      /* after cli_parse(), the operands alone */
	char **argv;   /* ending in NULL */
	char *path;    /* of the desk: absolute, once parsed */
	int root;      /* the desk, once open */
	int status;    /* to exit with, if the command returns true */
	bool visiting; /* root has become its owner */
	Time now;
} Cli;

typedef bool CommandRun(Cli *cli, GError **err);

/* Reads the options, -d among them. From least to most (-1: any) operands may remain. */
bool cli_parse(Cli *cli, const GOptionEntry *options, int least, int most, GError **err);

/* cli_parse(), then opens the desk, and cli_become_owner(). */
bool cli_open(Cli *cli, const GOptionEntry *options, int least, int most, GError **err);

/* Without that last step, for a command whose operands are the caller's files. */
bool cli_open_as_caller(
    Cli *cli, const GOptionEntry *options, int least, int most, GError **err);

/* Takes an operand for the desk, in place of -d. */
void cli_name_desk(Cli *cli, const char *operand);

/*
 * Root, at another's desk, becomes its owner for good: root's files would lock the
 * owner out, and the owner's tools and symlinks must not have root's rights.
 */
bool cli_become_owner(Cli *cli, GError **err);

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

/* The escape that starts a style; "" off a terminal, or with NO_COLOR. */
const char *cli_style(Style style);

/* The width of the terminal; 0 off one, or if it does not say. */
size_t cli_columns(void);

/* Whether a person sees our output as it comes: no pipe, cron job or background job. */
bool cli_is_watched(void);

/* word as a shell takes it, in quotes only if it needs them. */
char *cli_quote(const char *word);

/* The same for the desk's path, from ~ where it can be. */
char *cli_quote_desk(const Cli *cli);

/* The start of a command for this desk: "nightdesk", with -d if it needs one. */
char *cli_invocation(const Cli *cli);

/* Tells a person who watches, if no daemon will take up what they just left. */
void cli_remind_to_run(const Cli *cli);

/* An RFC 3339 time as a column shows it: 2027-03-01 09:00. */
char *cli_minute(const char *time);

void cli_print_json(const json_t *value);

/* Prints an array item by item, so that it need not be in memory. */
void cli_print_json_item(json_t *item, size_t index);
void cli_end_json_items(size_t count);

/* Aligns an array of arrays of strings, as plain text. heading may be NULL. */
void cli_print_columns(const char *const *heading, const json_t *rows);

/* The desk's time zone, or the machine's if the config cannot be read. */
GTimeZone *cli_zone(const Cli *cli);

/* Leaves an order in spool/control/, and returns its path. */
char *cli_leave_order(const Cli *cli, const json_t *order, GError **err);

/* Takes an order to spool/control/. If a daemon runs, waits until it has obeyed. */
bool cli_order(Cli *cli, json_t *order, GError **err);

/* The same; but after patience the order is withdrawn, with EX_TEMPFAIL. */
bool cli_order_within(Cli *cli, json_t *order, GTimeSpan patience, GError **err);

/* While the Watch lives, a change in dir or the daemon's end ends a cli_wait(). */
Watch *cli_watch(const Cli *cli, const char *dir, GError **err);
void cli_wait(void);
