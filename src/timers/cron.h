/*
 * cron.h - five cron fields, and when they next match in a time zone.
 *
 * The rules are cronie's. A day matches by its number or by its weekday, unless
 * either field starts with a star; then both must match. A job at a fixed minute
 * and hour runs once across a clock change: right after the gap if its time was
 * skipped, and the first time if it is repeated. Any other follows the clock.
 *
 * As in cronsim, a day may be L or LW, the month's last day or last working day, and a
 * weekday may be 1#2 or 5L, the month's second Monday or last Friday.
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

/* Further values of CRON_DAY and CRON_WEEKDAY. These numbers are on disk. */
#define CRON_LAST_DAY 40
#define CRON_LAST_WORKDAY 41
#define CRON_LAST_WEEK 6

/* week is 1 to 5, or CRON_LAST_WEEK. */
#define CRON_IN_WEEK(weekday, week) (8 * (week) + (weekday))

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
