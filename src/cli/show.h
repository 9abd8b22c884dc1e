/*
 * show.h - what show.c and show_follow.c share.
 */
#pragma once

#include <sys/types.h>

#include "base/file.h"
#include "cli/cli.h"

typedef struct {
	GTimeZone *zone;
	gint64 input, cached, output;
	double cost;
} UsageTotals;

void show_heading(Time at, const UsageTotals *totals, const char *title, bool external);

/* Prints a record, and adds its usage to totals. */
void show_record(const json_t *record, UsageTotals *totals);
void show_totals(const UsageTotals *totals);

/* Prints what the thread does from this offset of its transcript on, until a signal. */
bool show_follow(
    const Cli *cli, const char *thread, off_t from, UsageTotals *totals, GError **err);
