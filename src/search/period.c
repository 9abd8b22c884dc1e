#include "search/period.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MONTH                                                                            \
	"(?<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|"      \
	"aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\\b\\.?"
#define DAY "(?<day>[0-3]?[0-9])(?:st|nd|rd|th)?\\b"
#define YEAR "(?<year>(?:19|20)[0-9][0-9])"
#define UNIT "(?<unit>day|week|month|year)"

/* The most exact first. */
static const char *const forms[] = {
	"(?<![0-9])" YEAR
	"[-/.年](?<month>[01]?[0-9])(?![0-9])(?:[-/.月](?<day>[0-3]?[0-9]))?",
	"(?<month>[01]?[0-9])月(?:(?<day>[0-3]?[0-9])[日号])?",
	"\\b" DAY " ?(?:of )?" MONTH "(?:,? ?" YEAR ")?",
	"\\b" MONTH " " DAY "(?:,? ?" YEAR ")?",
	"\\b" MONTH ",? (?:of )?" YEAR,
	"\\b(?:in|of|during|last|early|late|mid)[ -]" MONTH,
	"\\b(?<count>[0-9]{1,3}|an?|two|three|four) " UNIT "s? ago\\b",
	"\\b(?<count>this|last) " UNIT "\\b",
	"(?<count>\\b(?:today|yesterday|last night)\\b|今天|今日|昨天|昨日)",
	"\\b(?:on|last) (?<weekday>mon|tues|wednes|thurs|fri|satur|sun)day\\b",
	"\\b(?:in|of|during) " YEAR "\\b",
};

/* A calendar day, month or year: the parts after it are 0. */
typedef struct {
	int year, month, day;
} Date;

static Period
days_period(GDateTime *first, int days)
{
	g_autoptr(GDateTime) after = g_date_time_add_days(first, days);
	return (Period){ g_date_time_to_unix(first) * G_USEC_PER_SEC,
		g_date_time_to_unix(after) * G_USEC_PER_SEC };
}

static Period
date_period(Date date, GTimeZone *zone)
{
	g_autoptr(GDateTime) first = g_date_time_new(
	    zone, date.year, MAX(date.month, 1), MAX(date.day, 1), 0, 0, 0);
	if (!first)
		return (Period){ 0 };
	if (date.day)
		return days_period(first, 1);
	return days_period(first,
	    date.month ? g_date_get_days_in_month(date.month, date.year)
	               : 365 + g_date_is_leap_year(date.year));
}

/* "" if it took no part in the match. */
static char *
group(const GMatchInfo *match, const char *name)
{
	char *text = g_match_info_fetch_named(match, name);
	return text ? text : g_strdup("");
}

static int
number(const GMatchInfo *match, const char *name)
{
	g_autofree char *text = group(match, name);
	return (int)strtol(text, NULL, 10);
}

/* From 1, the place of a group's first three letters in names; 0 without the group. */
static int
place(const GMatchInfo *match, const char *name, const char *names)
{
	g_autofree char *text = group(match, name);
	for (size_t i = 0; i < strlen(names); i += 4)
		if (strncmp(text, names + i, 3) == 0)
			return (int)i / 4 + 1;
	return 0;
}

static int
count_of(const char *word)
{
	static const char *const counts[] = { " this today 今天 今日 ",
		" a an last yesterday last night 昨天 昨日 ", " two ", " three ",
		" four " };
	g_autofree char *spaced = g_strconcat(" ", word, " ", NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
		if (strstr(counts[i], spaced))
			return (int)i;
	return (int)strtol(word, NULL, 10);
}

static Period
period_before(GDateTime *today, int count, const char *unit, GTimeZone *zone)
{
	int months = g_date_time_get_year(today) * 12 + g_date_time_get_month(today) - 1;
	if (g_str_equal(unit, "year"))
		return date_period((Date){ months / 12 - count, 0, 0 }, zone);
	if (g_str_equal(unit, "month"))
		return date_period(
		    (Date){ (months - count) / 12, (months - count) % 12 + 1, 0 }, zone);
	bool week = g_str_equal(unit, "week");
	int back = week ? count * 7 + g_date_time_get_day_of_week(today) - 1 : count;
	g_autoptr(GDateTime) first = g_date_time_add_days(today, -back);
	return days_period(first, week ? 7 : 1);
}

static Period
period_of(const GMatchInfo *match, Time now, GTimeZone *zone)
{
	g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(now / G_USEC_PER_SEC);
	g_autoptr(GDateTime) local = g_date_time_to_timezone(utc, zone);
	Date here;
	g_date_time_get_ymd(local, &here.year, &here.month, &here.day);
	g_autoptr(GDateTime) today =
	    g_date_time_new(zone, here.year, here.month, here.day, 0, 0, 0);

	g_autofree char *count = group(match, "count"), *unit = group(match, "unit");
	int weekday = place(match, "weekday", "mon tue wed thu fri sat sun");
	if (*count)
		return period_before(today, count_of(count), unit, zone);
	if (weekday)
		return period_before(today,
		    (g_date_time_get_day_of_week(today) - weekday + 6) % 7 + 1, "day",
		    zone);

	int named =
	    place(match, "name", "jan feb mar apr may jun jul aug sep oct nov dec");
	Date date = { number(match, "year"), named ? named : number(match, "month"),
		number(match, "day") };
	if (!date.year)
		date.year = here.year -
		    (date.month * 100 + date.day > here.month * 100 + here.day);
	return date_period(date, zone);
}

Period
period_find(const char *text, Time now, GTimeZone *zone)
{
	g_autofree char *lower = g_ascii_strdown(text, -1);
	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		/* Match as bytes, so that Chinese beside a number is a word's end. */
		g_autoptr(GRegex) form = g_regex_new(forms[i], G_REGEX_RAW, 0, NULL);
		g_autoptr(GMatchInfo) match = NULL;
		if (g_regex_match(form, lower, 0, &match))
			return period_of(match, now, zone);
	}
	return (Period){ 0 };
}

/* Reads exactly count digits, and one separator after them. -1 if they are not there. */
static int
read_digits(const char **at, int count)
{
	int value = 0;
	for (int i = 0; i < count; i++) {
		if (!g_ascii_isdigit(**at))
			return -1;
		value = value * 10 + *(*at)++ - '0';
	}
	*at += **at && strchr("-_./", **at);
	return value;
}

Time
period_day_in_name(const char *name, GTimeZone *zone)
{
	for (const char *start = name; *start; start++) {
		if (start > name && g_ascii_isdigit(start[-1]))
			continue;
		const char *at = start;
		int year = read_digits(&at, 4);
		int month = read_digits(&at, 2);
		int day = read_digits(&at, 2);
		if (year > 1970 && year < 2100 && month > 0 && day > 0 &&
		    g_date_valid_dmy(day, month, year))
			return date_period((Date){ year, month, day }, zone).from +
			    12 * G_TIME_SPAN_HOUR;
	}
	return 0;
}

double
period_fit(Period period, Time time)
{
	if (!period.until)
		return 0;
	if (time < period.from)
		return 0.6 * exp((double)(time - period.from) / (2 * G_TIME_SPAN_DAY));
	if (time >= period.until)
		return 0.8 * exp((double)(period.until - time) / (7 * G_TIME_SPAN_DAY));
	return 1;
}
