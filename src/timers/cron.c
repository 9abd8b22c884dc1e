#include "timers/cron.h"

#include <string.h>
#include <time.h>

#include "base/error.h"
#include "base/text.h"

#define MINUTE ((gint64)60)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* More than any clock change moves the clock. */
#define NEAR (2 * DAY)

/* The rarest date, 29 February on a given weekday, comes within 40 years. */
#define HORIZON (50 * (366 * DAY))

static const char *const months[] = { "January", "February", "March", "April", "May",
	"June", "July", "August", "September", "October", "November", "December" };
static const char *const weekdays[] = { "Sunday", "Monday", "Tuesday", "Wednesday",
	"Thursday", "Friday", "Saturday" };

static const struct {
	const char *name;
	int first, last;
	const char *const *names;
} fields[] = {
	[CRON_MINUTE] = { "minute", 0, 59, NULL },
	[CRON_HOUR] = { "hour", 0, 23, NULL },
	[CRON_DAY] = { "day", 1, 31, NULL },
	[CRON_MONTH] = { "month", 1, 12, months },
	[CRON_WEEKDAY] = { "weekday", 0, 6, weekdays },
};

static const struct {
	const char *name, *meaning;
} nicknames[] = {
	{ "@hourly", "0 * * * *" },
	{ "@daily", "0 0 * * *" },
	{ "@midnight", "0 0 * * *" },
	{ "@weekly", "0 0 * * 0" },
	{ "@monthly", "0 0 1 * *" },
	{ "@yearly", "0 0 1 1 *" },
	{ "@annually", "0 0 1 1 *" },
};

int
cron_first(CronField field)
{
	return fields[field].first;
}

int
cron_last(CronField field)
{
	return fields[field].last;
}

const char *
cron_name(CronField field, int value)
{
	const char *const *names = fields[field].names;
	return names ? names[value - cron_first(field)] : NULL;
}

bool
cron_has(const Cron *cron, CronField field, int value)
{
	return cron->values[field] >> value & 1;
}

/* Sunday may also be typed as 7. */
static int
last_typed(CronField field)
{
	return cron_last(field) + (field == CRON_WEEKDAY);
}

static bool
read_value(CronField field, const char *word, int *value, GError **err)
{
	size_t length = strlen(word);
	for (int i = cron_first(field); i <= cron_last(field); i++) {
		const char *name = cron_name(field, i);
		if (name && length >= 3 && g_ascii_strncasecmp(word, name, length) == 0) {
			*value = i;
			return true;
		}
	}
	gint64 number = 0;
	if (!g_ascii_isdigit(*word) ||
	    !g_ascii_string_to_signed(
	        word, 10, cron_first(field), last_typed(field), &number, NULL))
		return fail(err, EX_DATAERR, "%s %s is not in %d-%d", fields[field].name,
		    *word ? word : "''", cron_first(field), last_typed(field));
	*value = (int)number;
	return true;
}

/* Ends text at the first separator, and returns what followed it, or NULL. */
static char *
cut(char *text, char separator)
{
	char *rest = strchr(text, separator);
	if (rest)
		*rest++ = '\0';
	return rest;
}

/* One item of a list: a star, a value or a range, with an optional step. */
static bool
read_item(CronField field, char *item, guint64 *values, GError **err)
{
	const char *step_text = cut(item, '/');
	int from = cron_first(field), to = last_typed(field), span = to - from + 1;
	if (!g_str_equal(item, "*")) {
		const char *end = cut(item, '-');
		if (!read_value(field, item, &from, err) ||
		    (end && !read_value(field, end, &to, err)))
			return false;
		if (!end && !step_text)
			to = from;
		if (field == CRON_WEEKDAY && to == 0 && from > 0)
			to = 7;
		if (to < from)
			return fail(err, EX_DATAERR,
			    "%s %s-%s runs backwards; write it as two ranges, with a comma",
			    fields[field].name, item, end);
	}

	gint64 step = 1;
	if (step_text && !g_ascii_string_to_signed(step_text, 10, 1, span, &step, NULL))
		return fail(err, EX_DATAERR,
		    "%s step '%s' is not in 1-%d; for a longer interval use every:",
		    fields[field].name, step_text, span);
	for (gint64 value = from; value <= to; value += step)
		*values |= (guint64)1 << (value > cron_last(field) ? 0 : value);
	return true;
}

/* A weekday in one week of the month: 1#2, or 5L. */
static bool
read_weekday_in_week(char *item, guint64 *values, GError **err)
{
	const char *number = cut(item, '#');
	guint64 week = CRON_LAST_WEEK;
	if (!number)
		item[strlen(item) - 1] = '\0';
	else if (!g_ascii_string_to_unsigned(number, 10, 1, 5, &week, NULL))
		return fail(err, EX_DATAERR,
		    "weekday %s#%s: the week after # is not in 1-5; a comment needs a space before its #",
		    item, number);
	int weekday = 0;
	if (!read_value(CRON_WEEKDAY, item, &weekday, err)) {
		g_prefix_error(err,
		    "%s follows one weekday, as in %s: ", number ? "#" : "L",
		    number ? "1#2" : "5L");
		return false;
	}
	*values |= (guint64)1 << CRON_IN_WEEK(weekday % 7, week);
	return true;
}

static bool
read_any_item(CronField field, char *item, guint64 *values, GError **err)
{
	if (field == CRON_DAY && text_is_among(item, "L LW")) {
		*values |= (guint64)1 << (item[1] ? CRON_LAST_WORKDAY : CRON_LAST_DAY);
		return true;
	}
	bool in_week = strchr(item, '#') ||
	    (g_ascii_isdigit(*item) && g_ascii_toupper(item[strlen(item) - 1]) == 'L');
	return field == CRON_WEEKDAY && in_week ? read_weekday_in_week(item, values, err)
	                                        : read_item(field, item, values, err);
}

static bool
read_field(CronField field, const char *text, guint64 *values, GError **err)
{
	g_auto(GStrv) items = g_strsplit(text, ",", -1);
	for (char **item = items; *item; item++)
		if (!read_any_item(field, *item, values, err))
			return false;
	return true;
}

/* A comment starts a word. "1 #2" is no comment: it is a mistyped 1#2. */
static size_t
length_before_comment(const char *text)
{
	for (const char *at = text; (at = strchr(at, '#')); at++)
		if ((at == text || g_ascii_isspace(at[-1])) &&
		    !(g_ascii_isdigit(at[1]) && text_is_blank(at + 2)))
			return at - text;
	return strlen(text);
}

bool
cron_parse(const char *text, Cron *cron, GError **err)
{
	g_autofree char *line = g_strstrip(g_strndup(text, length_before_comment(text)));
	for (size_t i = 0; i < G_N_ELEMENTS(nicknames); i++)
		if (g_ascii_strcasecmp(line, nicknames[i].name) == 0)
			return cron_parse(nicknames[i].meaning, cron, err);
	if (*line == '@')
		return fail(err, EX_DATAERR,
		    "%s is not one of @hourly, @daily, @weekly, @monthly and @yearly",
		    line);

	const char *words[CRON_FIELDS];
	int count = 0;
	for (char *rest = line, *word; (word = strtok_r(rest, " \t\n", &rest)); count++)
		if (count < CRON_FIELDS)
			words[count] = word;
	if (count != CRON_FIELDS)
		return fail(err, EX_DATAERR,
		    "needs five fields (minute hour day month weekday), not %d", count);

	Cron read = {
		.fixed = *words[CRON_MINUTE] != '*' && *words[CRON_HOUR] != '*',
		.either = *words[CRON_DAY] != '*' && *words[CRON_WEEKDAY] != '*',
	};
	for (CronField field = 0; field < CRON_FIELDS; field++)
		if (!read_field(field, words[field], &read.values[field], err))
			return false;
	*cron = read;
	return true;
}

/*
 * From here on times are in seconds. A "wall" time is what a clock on the wall
 * shows, counted as if that were UTC.
 */

/* How many days of the month follow this one. */
static int
days_left(const struct tm *date)
{
	return g_date_get_days_in_month(date->tm_mon + 1, date->tm_year + 1900) -
	    date->tm_mday;
}

static bool
matches_day(const Cron *cron, const struct tm *date)
{
	int left = days_left(date), wday = date->tm_wday;
	bool last_workday = wday == 5 ? left <= 2 : wday >= 1 && wday <= 4 && left == 0;
	bool day = cron_has(cron, CRON_DAY, date->tm_mday) ||
	    (left == 0 && cron_has(cron, CRON_DAY, CRON_LAST_DAY)) ||
	    (last_workday && cron_has(cron, CRON_DAY, CRON_LAST_WORKDAY));
	bool weekday = cron_has(cron, CRON_WEEKDAY, wday) ||
	    cron_has(cron, CRON_WEEKDAY, CRON_IN_WEEK(wday, (date->tm_mday + 6) / 7)) ||
	    (left < 7 &&
	        cron_has(cron, CRON_WEEKDAY, CRON_IN_WEEK(wday, CRON_LAST_WEEK)));
	return cron_has(cron, CRON_MONTH, date->tm_mon + 1) &&
	    (cron->either ? day || weekday : day && weekday);
}

/* From a day that does not match, to the next that may, or to the next month. */
static int
days_to_skip(const Cron *cron, const struct tm *date)
{
	int rest = days_left(date) + 1;
	guint64 later = cron->values[CRON_DAY] >> date->tm_mday >> 1;
	if (!cron_has(cron, CRON_MONTH, date->tm_mon + 1))
		return rest;
	if (cron->either || cron->values[CRON_DAY] >> CRON_LAST_DAY)
		return 1;
	return later ? MIN(__builtin_ctzll(later) + 1, rest) : rest;
}

/* The first matching wall time from wall on, or else one that is past end. */
static gint64
next_wall(const Cron *cron, gint64 wall, gint64 end)
{
	wall = (wall + MINUTE - 1) / MINUTE * MINUTE;
	while (wall <= end) {
		struct tm date;
		gmtime_r(&(time_t){ wall }, &date);
		guint64 minutes = cron->values[CRON_MINUTE] >> date.tm_min;
		if (!matches_day(cron, &date))
			wall += days_to_skip(cron, &date) * DAY - wall % DAY;
		else if (!cron_has(cron, CRON_HOUR, date.tm_hour) || !minutes)
			wall += HOUR - wall % HOUR;
		else
			return wall + __builtin_ctzll(minutes) * MINUTE;
	}
	return wall;
}

static int
interval_at(GTimeZone *zone, gint64 time)
{
	return g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, time);
}

/* The zone's first clock change after from, up to and including to; or 0. */
static gint64
next_change(GTimeZone *zone, gint64 from, gint64 to)
{
	int interval = interval_at(zone, from);
	if (interval_at(zone, to) == interval)
		return 0;
	while (to - from > 1) {
		gint64 middle = from + (to - from) / 2;
		if (interval_at(zone, middle) == interval)
			from = middle;
		else
			to = middle;
	}
	return to;
}

/* Whether the clock, having been set back, shows at this time what it showed before. */
static bool
is_repeat(GTimeZone *zone, gint64 time)
{
	gint64 before = zone_offset(zone, time - DAY);
	gint64 set_back = before - zone_offset(zone, time);
	return set_back > 0 && zone_offset(zone, time - set_back) == before;
}

Time
cron_next(const Cron *cron, GTimeZone *zone, Time after)
{
	gint64 time = after / G_TIME_SPAN_SECOND, end = time + HORIZON;
	gint64 offset = zone_offset(zone, time);
	gint64 wall = time + offset + 1;
	while ((wall = next_wall(cron, wall, end)) <= end) {
		/* On the way to a distant match, only clock changes near either end
		 * matter. */
		if (wall - offset > time + 2 * NEAR &&
		    !next_change(zone, time, time + NEAR)) {
			time = wall - offset - NEAR;
			offset = zone_offset(zone, time);
		}
		gint64 change = next_change(zone, time, wall - offset);
		if (change) {
			time = change;
			offset = zone_offset(zone, time);
			if (cron->fixed && wall < time + offset)
				return time * G_TIME_SPAN_SECOND;
			wall = time + offset;
		} else if (cron->fixed && is_repeat(zone, wall - offset)) {
			wall++;
		} else {
			return (wall - offset) * G_TIME_SPAN_SECOND;
		}
	}
	return 0;
}
