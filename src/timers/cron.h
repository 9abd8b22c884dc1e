/*
 * cron.h - five cron fields, and when they next match in a time zone.
 *
 * The rules are cronie's. A day matches by its number or by its weekday, unless
 * either field starts with a star; then both must match. A job at a fixed minute
 * and hour runs once across a clock change: right after the gap if its time was
 * skipped, and the first time if it is repeated. Any other follows the clock.
 */
#pragma once

#include "base/clock.h"

typedef enum {
	CRON_MINUTE,
	CRON_HOUR,
	CRON_DAY,
	CRON_MONTH,
	CRON_WEEKDAY, /* Sunday is 0 */
	CRON_FIELDS,
} CronField;

typedef struct {
	guint64 values[CRON_FIELDS]; /* a bit for each */
	bool fixed;                  /* neither minute nor hour starts with a star */
	bool either;                 /* neither day nor weekday does */
} Cron;

/* Takes names, lists, ranges, steps, @daily and its kin, and a trailing # comment. */
bool cron_parse(const char *text, Cron *cron, GError **err);

bool cron_has(const Cron *cron, CronField field, int value);

/* The first match later than after, or 0 if there is none in 50 years. */
Time cron_next(const Cron *cron, GTimeZone *zone, Time after);

/* A field's least and greatest value. */
int cron_first(CronField field);
int cron_last(CronField field);

/* The name of a month or weekday; NULL in the other fields. */
const char *cron_name(CronField field, int value);
