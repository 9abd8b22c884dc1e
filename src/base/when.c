#include "base/when.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

#define DEFAULT_CLOCK "9:00"

/* A date that is named without its year may be 29 February. */
#define MOST_DAYS_AHEAD (8 * 366)

static const char *const weekdays[] = { "mon monday", "tue tues tuesday",
	"wed weds wednesday", "thu thur thurs thursday", "fri friday", "sat saturday",
	"sun sunday" };

/* The words of a time, sorted by what they say. */
typedef struct {
	GString *date; /* those that are none of the below */
	char *clock;
	char *zone;  /* an abbreviation or an offset */
	int weekday; /* from 1, Monday; or 0 */
	int days;    /* 0 for today, 1 for tomorrow; or -1 */
	bool next;   /* not today */
	bool evening;
} TimeWords;

static void
time_words_clear(TimeWords *words)
{
	g_string_free(words->date, TRUE);
	g_free(words->clock);
	g_free(words->zone);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TimeWords, time_words_clear)

static bool
matches(const char *pattern, const char *text)
{
	return g_regex_match_simple(pattern, text, G_REGEX_CASELESS, 0);
}

/* Takes text. */
static char *
replace(char *text, const char *pattern, const char *with)
{
	g_autofree char *old = text;
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
	return g_regex_replace(regex, old, -1, 0, with, 0, NULL);
}

char *
when_format(Time time, GTimeZone *zone)
{
	return time_format_as(time, zone, "%a %F %R %Z");
}

int
when_months(const char *text)
{
	char *unit = NULL;
	gint64 count = g_ascii_strtoll(text, &unit, 10);
	count = unit == text ? 1 : count;
	g_autofree char *name = g_strstrip(g_strdup(unit));
	if (count < 1 || count > 1200)
		return 0;
	if (text_is_among(name, "mo month months"))
		return (int)count;
	return count <= 100 && text_is_among(name, "y yr year years") ? (int)count * 12
	                                                              : 0;
}

static GDate
date_of(Time time, GTimeZone *zone)
{
	g_autofree char *text = time_format_as(time, zone, "%Y %m %d");
	char *rest = text;
	gint64 year = g_ascii_strtoll(rest, &rest, 10),
	       month = g_ascii_strtoll(rest, &rest, 10);
	GDate date = { 0 };
	g_date_set_dmy(&date, g_ascii_strtoll(rest, NULL, 10), month, year);
	return date;
}

/* 0 if clock is no time of day. */
static Time
time_on(const GDate *date, const char *clock, GTimeZone *zone)
{
	g_autofree char *text = g_strdup_printf("%d-%d-%d %s", g_date_get_year(date),
	    g_date_get_month(date), g_date_get_day(date), clock);
	Time time = 0;
	time_parse(text, zone, &time, NULL);
	return time;
}

Time
when_add(Time time, GTimeZone *zone, int months, int days)
{
	GDate date = date_of(time, zone);
	g_date_add_months(&date, months);
	g_date_add_days(&date, days);
	g_autofree char *clock = time_format_as(time, zone, "%T");
	return time_on(&date, clock, zone);
}

static bool
read_delay(const char *text, GTimeZone *zone, Time now, Time *time)
{
	g_autofree char *bare = replace(
	    g_strdup(text), "^\\s*(in\\s+|\\+)|\\s+(from now|later)\\s*$|\\s+and\\b", "");
	g_autofree char *counted = replace(g_strdup(bare), "^(an?|one|next)\\s", "1 ");
	GTimeSpan span = 0;
	if (when_months(counted))
		*time = when_add(now, zone, when_months(counted), 0);
	else if (duration_parse(counted, &span, NULL))
		*time = now + span;
	else
		return false;
	return true;
}

static int
weekday_of(const char *word)
{
	for (size_t i = 0; i < G_N_ELEMENTS(weekdays); i++)
		if (text_is_among(word, weekdays[i]))
			return (int)i + 1;
	return 0;
}

static void
sort_word(TimeWords *words, const char *word, bool last)
{
	bool month = matches("^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", word);
	if (!*word || text_is_among(word, "at on this the of in morning"))
		return;
	if (weekday_of(word) && !words->weekday)
		words->weekday = weekday_of(word);
	else if (text_is_among(word, "today tonight tomorrow") && words->days < 0)
		words->days = text_is_among(word, "tomorrow");
	else if (text_is_among(word, "next"))
		words->next = true;
	else if (text_is_among(word, "afternoon evening"))
		words->evening = true;
	else if (!words->clock &&
	    matches("^\\d\\d?((:\\d\\d){1,2}([ap]m)?|[ap]m)$", word))
		words->clock = g_strdup(word);
	else if (words->clock && last && !month &&
	    matches("^([a-z]{1,5}|[-+][\\d:]+)$", word))
		words->zone = g_strdup(word);
	else
		g_string_append_printf(
		    words->date, "%s%s", words->date->len ? " " : "", word);
	words->evening |= text_is_among(word, "tonight");
}

static TimeWords
read_words(const char *text)
{
	char *plain = g_strstrip(g_strdup(text));
	plain = replace(plain, "(?<=\\d)\\s*([ap])\\.?m\\b\\.?", "\\1m");
	plain = replace(plain, "(?<=\\d)(st|nd|rd|th)\\b|\\s*o'clock", "");
	plain = replace(plain, "\\bat (\\d\\d?)(?=\\s|$)", "\\1:00");
	plain = replace(plain, "\\b(noon|midday)\\b", "12:00");
	plain = replace(plain, "^(at )?midnight$", "0:00");
	g_auto(GStrv) list = g_strsplit_set(plain, " ,\t", -1);
	g_free(plain);
	TimeWords words = { .date = g_string_new(NULL), .days = -1 };
	for (char **word = list; *word; word++)
		sort_word(&words, *word, !word[1]);
	if (words.evening && words.clock &&
	    matches("^(0?[1-9]|1[01]):\\d\\d$", words.clock))
		words.clock = replace(words.clock, "$", "pm");
	return words;
}

/* The time on a date, in the zone that the words name. 0 if that is not to be had. */
static Time
zoned_time_on(const GDate *date, const TimeWords *words, GTimeZone *zone)
{
	const char *clock = words->clock ?: DEFAULT_CLOCK;
	Time time = time_on(date, clock, zone);
	if (!time || !words->zone)
		return time;
	g_autofree char *with_zone = g_strconcat(clock, " ", words->zone, NULL);
	Time exact = time_on(date, with_zone, zone);
	if (exact)
		return exact;

	/* An abbreviation says which of a repeated hour is meant. */
	g_autofree char *later = time_format_as(time + G_TIME_SPAN_HOUR, zone, "%R %Z"),
	                *same = time_format_as(time, zone, "%R ");
	if (g_str_has_prefix(later, same) &&
	    text_is_among(words->zone, later + strlen(same)))
		return time + G_TIME_SPAN_HOUR;
	/* A model keeps today's abbreviation for a date after the clocks have changed. */
	for (int quarter = 0; quarter < 4; quarter++) {
		g_autofree char *name =
		    time_format_as(time + quarter * (91 * G_TIME_SPAN_DAY), zone, "%Z");
		if (text_is_among(words->zone, name))
			return time;
	}
	return 0;
}

static bool
read_date(const char *text, GDate *date)
{
	Time time = 0;
	if (!time_parse(text, NULL, &time, NULL))
		return false;
	*date = date_of(time, NULL);
	return true;
}

/* The first time after now that the words fit; or, of "today", the time even if past. */
static Time
next_fit(const TimeWords *words, GTimeZone *zone, Time now)
{
	GDate date = date_of(now, zone), wanted = { 0 };
	g_autofree char *in_leap_year = g_strconcat(words->date->str, " 2000", NULL);
	if (words->date->len && (words->days >= 0 || !read_date(in_leap_year, &wanted)))
		return 0;
	if ((words->evening && !words->clock) || (words->next && !words->weekday) ||
	    (!words->clock && !words->weekday && !words->date->len && words->days < 0))
		return 0;
	g_date_add_days(&date, words->days > 0 || words->next);
	for (int i = 0; i < MOST_DAYS_AHEAD; i++, g_date_add_days(&date, 1)) {
		bool fits = words->date->len
		    ? g_date_get_month(&date) == g_date_get_month(&wanted) &&
		        g_date_get_day(&date) == g_date_get_day(&wanted)
		    : words->days >= 0 || !words->weekday ||
		        (int)g_date_get_weekday(&date) == words->weekday;
		Time time = fits ? zoned_time_on(&date, words, zone) : 0;
		if (fits && (!time || time > now || words->days >= 0))
			return time;
	}
	return 0;
}

static bool
read_phrase(
    const char *text, GTimeZone *zone, Time now, Time *time, bool *relative, GError **err)
{
	g_auto(TimeWords) words = read_words(text);
	GDate date = { 0 };
	*relative = !read_date(words.date->str, &date);
	Time read =
	    *relative ? next_fit(&words, zone, now) : zoned_time_on(&date, &words, zone);
	if (!read)
		return fail(err, EX_DATAERR,
		    "'%s' is not a time that reads one way only; write it like 2027-03-01 09:00, 18:00, tomorrow 9am, Friday 9am or 2h",
		    text);
	if (*relative)
		date = date_of(read, zone);
	if (words.weekday && (int)g_date_get_weekday(&date) != words.weekday &&
	    (!*relative || !words.zone)) {
		g_autofree char *day =
		    time_format_as(time_on(&date, "12:00", NULL), NULL, "%F is a %A");
		return fail(
		    err, EX_DATAERR, "'%s' names the wrong weekday: %s", text, day);
	}
	*time = read;
	return true;
}

bool
when_parse(
    const char *text, GTimeZone *zone, Time now, Time *time, bool *relative, GError **err)
{
	bool ignored;
	relative = relative ?: &ignored;
	*relative = false;
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	if (time_parse(valid, zone, time, NULL))
		return true;
	*relative = true;
	return read_delay(valid, zone, now, time) ||
	    read_phrase(valid, zone, now, time, relative, err);
}
