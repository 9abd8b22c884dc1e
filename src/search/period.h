/*
 * period.h - the days that a question or a file's name speaks of.
 */
#pragma once

#include "base/clock.h"

typedef struct {
	Time from, until; /* until is the first instant after it; both 0 for none */
} Period;

/*
 * The first period in text: "2027-03-01", "1 March 2027", "March 1st", "in March",
 * "2027年3月", "in 2026", "yesterday", "last week", "3 days ago", "on Monday".
 * Without a year, it is the latest that has begun.
 */
Period period_find(const char *text, Time now, GTimeZone *zone);

/* Noon of the day in a name such as "2027-03-01 standup.md", or 0. */
Time period_day_in_name(const char *name, GTimeZone *zone);

/* From 0 to 1. Things are often told some days after they happened, seldom before. */
double period_fit(Period period, Time time);
