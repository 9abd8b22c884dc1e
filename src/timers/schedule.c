#include "timers/schedule.h"

#include <string.h>

#include "base/when.h"

#define MAX_COUNTED 50000

/* Months, and whole days from a start, keep their time of day when the clocks change. */
static bool
follows_calendar(const Schedule *schedule)
{
	return schedule->months ||
	    (schedule->has_start && schedule->every % G_TIME_SPAN_DAY == 0);
}

static Time
next_by_calendar(const Schedule *schedule, Time after)
{
	int days = schedule->months ? 0 : (int)(schedule->every / G_TIME_SPAN_DAY);
	GTimeSpan longest = (schedule->months * 31 + days) * G_TIME_SPAN_DAY;
	for (int count = (int)MAX((after - schedule->at) / longest - 1, 1);; count++) {
		Time slot = when_add(
		    schedule->at, schedule->zone, count * schedule->months, count * days);
		if (!slot || slot > after)
			return slot;
	}
}

Time
schedule_next(const Schedule *schedule, Time after)
{
	switch (schedule->kind) {
	case SCHEDULE_CRON:
		return cron_next(&schedule->cron, schedule->zone, after);
	case SCHEDULE_EVERY: {
		if (schedule->has_start && after < schedule->at)
			return schedule->at;
		if (follows_calendar(schedule))
			return next_by_calendar(schedule, after);
		GTimeSpan past = (after - schedule->at) % schedule->every;
		return after - past + (past < 0 ? 0 : schedule->every);
	}
	case SCHEDULE_AT:
		return schedule->at > after ? schedule->at : 0;
	default:
		return 0;
	}
}

gint64
schedule_count(const Schedule *schedule, Time after, Time until, Time *last)
{
	Time first = schedule_next(schedule, after);
	/* For every:, two slots give the exact rate; a cron is sampled, then
	 * extrapolated. */
	gint64 sample = schedule->kind == SCHEDULE_EVERY && !follows_calendar(schedule)
	    ? 2
	    : MAX_COUNTED;
	gint64 count = 0;
	for (Time slot = first; slot && slot <= until;
	     slot = schedule_next(schedule, slot)) {
		if (++count == sample) {
			GTimeSpan stride = slot - first;
			gint64 strides = MAX((until - slot) / stride - 1, 0);
			slot += strides * stride;
			count += strides * (sample - 1);
		}
		*last = slot;
	}
	return count;
}

GTimeSpan
schedule_shortest_gap(const Schedule *schedule, Time now)
{
	if (schedule->kind == SCHEDULE_EVERY)
		return schedule->every;

	/* Today's slots may be nearly over, so go on through a later day that has any. */
	Time slot = schedule_next(schedule, now);
	Time end = schedule_next(schedule, slot + G_TIME_SPAN_DAY) + G_TIME_SPAN_DAY;
	GTimeSpan gap = G_MAXINT64;
	for (Time next; slot < end && (next = schedule_next(schedule, slot)); slot = next)
		gap = MIN(gap, next - slot);
	return gap;
}

bool
schedule_equal(const Schedule *a, const Schedule *b)
{
	if (a->kind != b->kind || a->every != b->every || a->months != b->months ||
	    a->has_start != b->has_start)
		return false;
	if (a->kind == SCHEDULE_EVERY && !a->has_start)
		return true;
	if (a->kind != SCHEDULE_CRON)
		return a->at == b->at || (a->spelling && a->spelling == b->spelling);
	return memcmp(a->cron.values, b->cron.values, sizeof a->cron.values) == 0 &&
	    a->cron.fixed == b->cron.fixed && a->cron.either == b->cron.either &&
	    g_str_equal(
	        g_time_zone_get_identifier(a->zone), g_time_zone_get_identifier(b->zone));
}

json_t *
schedule_to_json(const Schedule *schedule)
{
	if (schedule->kind == SCHEDULE_NONE)
		return json_object();
	json_t *json =
	    json_pack("{ss sI sI}", "zone", g_time_zone_get_identifier(schedule->zone),
	        "every", (json_int_t)schedule->every, "at", (json_int_t)schedule->at);
	field_set_flag(json, "has_start", schedule->has_start);
	if (schedule->months)
		json_object_set_new(json, "months", json_integer(schedule->months));
	if (schedule->spelling)
		json_object_set_new(json, "spelling", json_integer(schedule->spelling));
	if (schedule->kind == SCHEDULE_CRON) {
		json_t *values = json_array();
		for (CronField field = 0; field < CRON_FIELDS; field++)
			json_array_append_new(values,
			    json_integer((json_int_t)schedule->cron.values[field]));
		json_object_update_new(json,
		    json_pack("{so sb sb}", "cron", values, "fixed", schedule->cron.fixed,
		        "either", schedule->cron.either));
	}
	return json;
}

Schedule
schedule_from_json(const json_t *json, Zones *zones)
{
	const char *identifier = field_str(json, "zone");
	GTimeZone *zone = identifier ? zones_get(zones, identifier) : NULL;
	if (!zone)
		return (Schedule){ .kind = SCHEDULE_NONE };

	const json_t *values = json_object_get(json, "cron");
	GTimeSpan every = field_int(json, "every");
	Schedule schedule = {
		.kind = values ? SCHEDULE_CRON
		    : every    ? SCHEDULE_EVERY
		               : SCHEDULE_AT,
		.cron.fixed = field_bool(json, "fixed"),
		.cron.either = field_bool(json, "either"),
		.every = every,
		.months = (int)field_int(json, "months"),
		.has_start = field_bool(json, "has_start"),
		.spelling = (guint)field_int(json, "spelling"),
		.at = field_int(json, "at"),
		.zone = zone,
	};
	for (CronField field = 0; field < CRON_FIELDS; field++)
		schedule.cron.values[field] =
		    json_integer_value(json_array_get(values, field));
	return schedule;
}
