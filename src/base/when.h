/*
 * when.h - a time to come, as people and models write it.
 */
#pragma once

#include "base/clock.h"

/*
 * All that time_parse() takes, and these, counted from now in zone:
 *
 *	2h, in 3 days, 1 month     months and years follow the calendar
 *	18:00, 9am, noon           the next time that the clock shows it
 *	tomorrow 9am, Friday 9am   the next such day; 09:00 if no time is given
 *	5 March 9am                the next such date
 *	Tue 2030-01-01 12:00 CET   as the daemon gives the time
 *
 * *relative, which may be NULL, says whether the result depends on now.
 */
bool when_parse(const char *text, GTimeZone *zone, Time now, Time *time, bool *relative,
    GError **err);

/* "Tue 2030-01-01 12:00 CET". */
char *when_format(Time time, GTimeZone *zone);

/* The number of months in "1 month" or "2 years"; 0 for any other text. */
int when_months(const char *text);

/* The same time of day, so many months and days later. A month's 31st becomes its last.
 */
Time when_add(Time time, GTimeZone *zone, int months, int days);
