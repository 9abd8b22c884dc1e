#include "timers/describe.h"

#define MAX_LISTED_TIMES 6

static int
count_of(const Cron *cron, CronField field)
{
	guint64 plain = ((guint64)2 << cron_last(field)) - 1;
	return __builtin_popcountll(cron->values[field] & plain);
}

static bool
is_full(const Cron *cron, CronField field)
{
	return count_of(cron, field) > cron_last(field) - cron_first(field);
}

/* N if minutes or hours are evenly N apart all round the dial, from 0; else 0. */
static int
even_step(const Cron *cron, CronField field)
{
	int size = cron_last(field) + 1, step = size / count_of(cron, field);
	for (int value = 0; value < size; value++)
		if (cron_has(cron, field, value) != (value % step == 0))
			return 0;
	return step < size && size % step == 0 ? step : 0;
}

/* "a, b and c". Takes the items. */
static void
append_list(GString *out, GPtrArray *items)
{
	for (guint i = 0; i < items->len; i++) {
		if (i)
			g_string_append(out, i + 1 < items->len ? ", " : " and ");
		g_string_append(out, items->pdata[i]);
	}
	g_ptr_array_unref(items);
}

static char *
value_in_words(CronField field, int value)
{
	const char *name = cron_name(field, value);
	return name ? g_strdup(name) : g_strdup_printf("%d", value);
}

/* The days that are counted within a month: "the last day", "the second Monday". */
static void
add_counted_days(GPtrArray *items, const Cron *cron, CronField field)
{
	static const char *const weeks[] = { NULL, "first", "second", "third", "fourth",
		"fifth", "last" };
	if (field == CRON_DAY && cron_has(cron, field, CRON_LAST_WORKDAY))
		g_ptr_array_add(items, g_strdup("the last working day"));
	if (field == CRON_DAY && cron_has(cron, field, CRON_LAST_DAY))
		g_ptr_array_add(items, g_strdup("the last day"));
	for (int week = 1; field == CRON_WEEKDAY && week <= CRON_LAST_WEEK; week++)
		for (int weekday = 0; weekday < 7; weekday++)
			if (cron_has(cron, field, CRON_IN_WEEK(weekday, week)))
				g_ptr_array_add(items,
				    g_strdup_printf("the %s %s", weeks[week],
				        cron_name(field, weekday)));
}

/* Three or more values in a row are said as a range. */
static void
append_values(GString *out, const char *lead, const Cron *cron, CronField field)
{
	GPtrArray *items = g_ptr_array_new_with_free_func(g_free);
	for (int value = cron_first(field); value <= cron_last(field); value++) {
		if (!cron_has(cron, field, value))
			continue;
		int end = value;
		while (cron_has(cron, field, end + 1))
			end++;
		g_autofree char *from = value_in_words(field, value);
		g_autofree char *to = value_in_words(field, end);
		bool range = end - value >= 2;
		g_ptr_array_add(
		    items, g_strconcat(from, range ? " to " : NULL, to, NULL));
		value = range ? end : value;
	}
	add_counted_days(items, cron, field);
	append_list(g_string_append(out, lead), items);
}

static void
append_clock_times(GString *out, const Cron *cron)
{
	GPtrArray *items = g_ptr_array_new_with_free_func(g_free);
	for (int hour = 0; hour < 24; hour++)
		for (int minute = 0; minute < 60; minute++)
			if (cron_has(cron, CRON_HOUR, hour) &&
			    cron_has(cron, CRON_MINUTE, minute))
				g_ptr_array_add(
				    items, g_strdup_printf("%02d:%02d", hour, minute));
	append_list(g_string_append(out, "at "), items);
}

static void
append_pattern(GString *out, const Cron *cron)
{
	int minutes = even_step(cron, CRON_MINUTE), hours = even_step(cron, CRON_HOUR);
	if (minutes == 1)
		g_string_append(out, "every minute");
	else if (minutes)
		g_string_append_printf(out, "every %d minutes", minutes);
	else
		append_values(out,
		    count_of(cron, CRON_MINUTE) > 1 ? "at minutes " : "at minute ", cron,
		    CRON_MINUTE);

	if (hours > 1)
		g_string_append_printf(out, ", every %d hours", hours);
	else if (!hours)
		append_values(out,
		    count_of(cron, CRON_HOUR) > 1 ? " of hours " : " of hour ", cron,
		    CRON_HOUR);
	else if (!minutes)
		g_string_append(out, " of every hour");
}

/* Appends nothing if every day matches. */
static void
append_days(GString *out, const Cron *cron)
{
	bool days = !is_full(cron, CRON_DAY), weekdays = !is_full(cron, CRON_WEEKDAY);
	if (cron->either && !(days && weekdays))
		days = weekdays = false;
	int numbered = count_of(cron, CRON_DAY);
	if (days)
		append_values(out,
		    numbered > 1   ? " on days "
		        : numbered ? " on day "
		                   : " on ",
		    cron, CRON_DAY);
	if (days && (weekdays || is_full(cron, CRON_MONTH)))
		g_string_append(out, " of the month");
	if (weekdays) {
		const char *joint = cron->either   ? " and on "
		    : count_of(cron, CRON_WEEKDAY) ? " if it is a "
		                                   : " if it is ";
		append_values(out, days ? joint : " on ", cron, CRON_WEEKDAY);
		if (!days && cron->values[CRON_WEEKDAY] >> CRON_IN_WEEK(0, 1) &&
		    is_full(cron, CRON_MONTH))
			g_string_append(out, " of the month");
	}
	if (!is_full(cron, CRON_MONTH))
		append_values(out, days && !weekdays ? " of " : " in ", cron, CRON_MONTH);
}

static char *
cron_in_words(const Cron *cron)
{
	GString *out = g_string_new(NULL);
	bool listed =
	    count_of(cron, CRON_MINUTE) * count_of(cron, CRON_HOUR) <= MAX_LISTED_TIMES;
	if (listed)
		append_clock_times(out, cron);
	else
		append_pattern(out, cron);
	size_t length = out->len;
	append_days(out, cron);
	if (listed && out->len == length)
		g_string_append(out, " every day");
	return g_string_free(out, FALSE);
}

char *
schedule_describe(const Schedule *schedule)
{
	if (schedule->kind == SCHEDULE_NONE)
		return g_strdup("never");
	if (schedule->kind == SCHEDULE_CRON)
		return cron_in_words(&schedule->cron);
	if (schedule->kind == SCHEDULE_AT)
		return time_format_as(
		    schedule->at, schedule->zone, "once, at %H:%M on %-d %B %Y");
	g_autofree char *span = schedule->months
	    ? g_strdup_printf(
	          "%d month%s", schedule->months, schedule->months > 1 ? "s" : "")
	    : duration_format(schedule->every);
	g_autofree char *start = schedule->has_start
	    ? time_format_as(schedule->at, schedule->zone, ", from %H:%M on %A %-d %B %Y")
	    : NULL;
	return g_strconcat("every ", span, start, NULL);
}
