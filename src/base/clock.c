#include "base/clock.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

/*
 * The zone database has Ireland's winter as a negative saving, which GLib 2.74 reads as
 * no change at all. This is the same clock, the usual way round.
 */
#define IRELAND "Europe/Dublin"
#define IRELANDS_RULE "GMT0IST,M3.5.0/1,M10.5.0"

static const struct {
	const char *names;
	GTimeSpan span;
} units[] = {
	{ "w wk week weeks", 7 * G_TIME_SPAN_DAY },
	{ "d day days", G_TIME_SPAN_DAY },
	{ "h hr hrs hour hours", G_TIME_SPAN_HOUR },
	{ "m min mins minute minutes", G_TIME_SPAN_MINUTE },
	{ "s sec secs second seconds", G_TIME_SPAN_SECOND },
	{ "ms", G_TIME_SPAN_MILLISECOND },
};

Time
time_from_timespec(struct timespec when)
{
	return when.tv_sec * G_TIME_SPAN_SECOND + when.tv_nsec / 1000;
}

static GTimeSpan
unit_find(const char *name, size_t length)
{
	g_autofree char *word = g_strndup(name, length);
	for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
		if (text_is_among(word, units[i].names))
			return units[i].span;
	return 0;
}

bool
duration_parse(const char *text, GTimeSpan *span, GError **err)
{
	double total = 0;
	const char *p = text + strspn(text, " ");
	do {
		size_t digits = strspn(p, "0123456789.");
		char *end = NULL;
		double count = g_ascii_strtod(p, &end);
		const char *name = p + digits + strspn(p + digits, " ");
		size_t letters = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z);
		GTimeSpan unit = unit_find(name, letters);
		if (!digits || end != p + digits || !unit)
			return fail(err, EX_DATAERR,
			    "'%s' is not a duration; write it like 30s, 15m, 2h or 3d",
			    text);
		total += count * (double)unit;
		p = name + letters + strspn(name + letters, " ");
	} while (*p);

	if (total > 36500.0 * G_TIME_SPAN_DAY)
		return fail(err, EX_DATAERR, "'%s' is more than 100 years", text);
	*span = (GTimeSpan)total;
	return true;
}

GTimeSpan
duration_or(const char *text, GTimeSpan fallback)
{
	GTimeSpan span = fallback;
	if (text)
		duration_parse(text, &span, NULL);
	return span;
}

char *
duration_format(GTimeSpan span)
{
	size_t i = 1;
	while (units[i].span > G_TIME_SPAN_SECOND && span < units[i].span)
		i++;
	long major = MAX(span, 0) / units[i].span;
	long minor = span % units[i].span / units[i + 1].span;
	if (minor <= 0 || units[i].span == G_TIME_SPAN_SECOND)
		return g_strdup_printf("%ld%c", major, units[i].names[0]);
	return g_strdup_printf(
	    "%ld%c %ld%c", major, units[i].names[0], minor, units[i + 1].names[0]);
}

/* Reads the first of the formats that fits, and returns the rest, or NULL. */
static const char *
read_any(const char *text, const char *const *formats, struct tm *fields)
{
	for (; *formats; formats++) {
		struct tm tried = *fields;
		const char *rest = strptime(text, *formats, &tried);
		if (rest && tried.tm_year >= 0) {
			*fields = tried;
			return rest;
		}
	}
	return NULL;
}

gint64
zone_offset(GTimeZone *zone, gint64 seconds)
{
	return g_time_zone_get_offset(
	    zone, g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, seconds));
}

/* Near a clock change, a wall time has the earlier offset unless only the later fits. */
static gint64
wall_to_utc(gint64 wall, GTimeZone *zone)
{
	const gint64 day = G_TIME_SPAN_DAY / G_TIME_SPAN_SECOND;
	gint64 before = zone_offset(zone, wall - day),
	       after = zone_offset(zone, wall + day);
	bool changed = zone_offset(zone, wall - before) != before &&
	    zone_offset(zone, wall - after) == after;
	return wall - (changed ? after : before);
}

/* 14/03/2027 and 3/14/2027 are the same day; 01/03/2027 could be either of two. */
static const char *
read_date(const char *text, struct tm *fields)
{
	static const char *const clear[] = { "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d",
		"%Y年%m月%d日", "%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y",
		"%a, %d %B %Y", "%a %d %B %Y", "%a, %B %d, %Y", NULL };
	static const char *const day_first[] = { "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y",
		NULL };
	static const char *const month_first[] = { "%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y",
		NULL };

	const char *rest = read_any(text, clear, fields);
	if (rest)
		return rest;
	const char *one = read_any(text, day_first, fields);
	const char *other = read_any(text, month_first, fields);
	if (one && other && fields->tm_mday != fields->tm_mon + 1)
		return NULL;
	return one ? one : other;
}

bool
time_parse(const char *text, GTimeZone *zone, Time *time, GError **err)
{
	static const char *const hours[] = { "%I:%M:%S %p", "%I:%M %p", "%I %p",
		"%H:%M:%S", "%H:%M", NULL };

	struct tm fields = { 0 };
	const char *rest = read_date(text + strspn(text, " "), &fields);
	if (rest && *(rest += strspn(rest, "Tt ,")))
		rest = read_any(rest, hours, &fields);
	GTimeSpan fraction = 0;
	if (rest && *rest == '.') {
		for (GTimeSpan unit = G_TIME_SPAN_SECOND; g_ascii_isdigit(*++rest);)
			fraction += (unit /= 10) * g_ascii_digit_value(*rest);
	}
	g_autofree char *suffix = g_strstrip(g_strdup(rest ? rest : "?"));
	g_autoptr(GTimeZone) named = NULL;
	if (text_is_among(suffix, "z utc gmt") || (!*suffix && !zone))
		named = g_time_zone_new_utc();
	else if (*suffix == '+' || *suffix == '-')
		named = g_time_zone_new_identifier(suffix);

	if ((*suffix && !named) ||
	    !g_date_valid_dmy(fields.tm_mday, fields.tm_mon + 1, fields.tm_year + 1900))
		return fail(err, EX_DATAERR,
		    "'%s' is not a date that reads one way only; write it like 2027-03-01 09:00",
		    text);
	*time = wall_to_utc(timegm(&fields), named ? named : zone) * G_TIME_SPAN_SECOND +
	    fraction;
	return true;
}

/* Clamps to GLib's range: 9999-12-31, written for "never", is past it in some zones. */
static gint64
seconds_of(Time time)
{
	const gint64 year_1000 = -30610224000, last_day_of_9999 = 253402214400;
	return CLAMP(time / G_TIME_SPAN_SECOND, year_1000, last_day_of_9999 - 1);
}

char *
time_format_as(Time time, GTimeZone *zone, const char *format)
{
	gint64 seconds = seconds_of(time);
	g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(seconds);
	g_autoptr(GDateTime) local = zone ? g_date_time_to_timezone(utc, zone) : NULL;
	return g_date_time_format(local ? local : utc, format);
}

char *
time_format(Time time, GTimeZone *zone)
{
	if (zone)
		return time_format_as(time, zone, "%FT%T%:z");
	time_t seconds = seconds_of(time);
	struct tm fields;
	char text[32];
	strftime(text, sizeof text, "%FT%TZ", gmtime_r(&seconds, &fields));
	return g_strdup(text);
}

/* The path under the zone database that name spells, whatever its letter case. */
static char *
zone_path(const char *name)
{
	const char *database = g_getenv("TZDIR");
	g_autofree char *path = g_strdup(database ? database : "/usr/share/zoneinfo");
	size_t prefix = strlen(path) + 1;
	g_auto(GStrv) parts = g_strsplit(name, "/", -1);
	for (char **part = parts; *part; part++) {
		g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
		const char *entry = NULL;
		while (dir && (entry = g_dir_read_name(dir)) &&
		    g_ascii_strcasecmp(entry, *part) != 0)
			continue;
		if (!entry)
			return NULL;
		char *deeper = g_build_filename(path, entry, NULL);
		g_free(path);
		path = deeper;
	}
	return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_strdup(path + prefix) : NULL;
}

/* Takes zone, which may be NULL. */
static GTimeZone *
with_irish_rule(GTimeZone *zone)
{
	const char *identifier = zone ? g_time_zone_get_identifier(zone) : "";
	if (!g_str_has_suffix(identifier, IRELAND) &&
	    !g_str_has_suffix(identifier, "Eire"))
		return zone;
	g_time_zone_unref(zone);
	return g_time_zone_new_identifier(IRELANDS_RULE);
}

GTimeZone *
zone_local(void)
{
	return with_irish_rule(g_time_zone_new_local());
}

const char *
zone_name(GTimeZone *zone)
{
	const char *identifier = g_time_zone_get_identifier(zone);
	return g_str_equal(identifier, IRELANDS_RULE) ? IRELAND : identifier;
}

GTimeZone *
zone_find(const char *name, GError **err)
{
	g_autofree char *joined = g_strdelimit(g_strdup(name), " ", '_');
	g_autofree char *path = zone_path(joined);
	GTimeZone *zone = path ? with_irish_rule(g_time_zone_new_identifier(path)) : NULL;
	if (!zone)
		fail(err, EX_DATAERR,
		    "'%s' is not a time zone; use a name like Europe/Berlin", name);
	return zone;
}

GTimeSpan
backoff(int failures, GTimeSpan first, GTimeSpan longest)
{
	GTimeSpan span = first;
	for (int i = 1; i < failures && span < longest; i++)
		span *= 2;
	return (GTimeSpan)((double)MIN(span, longest) * g_random_double_range(0.75, 1));
}

Time
time_shift(Time time, GTimeSpan step)
{
	return time ? MAX(time + step, 1) : 0;
}
