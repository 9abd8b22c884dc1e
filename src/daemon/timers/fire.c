#include "daemon/timers/fire.h"

#include "base/id.h"
#include "daemon/events/events.h"
#include "daemon/run/scheduler.h"
#include "daemon/timers/reload.h"
#include "state/counter_row.h"
#include "timers/timer.h"

#define FREQUENT (4 * G_TIME_SPAN_HOUR)

/* How many runs there have been of the kind that the timer reviews. */
static gint64
runs_to_review(Desk *desk, const json_t *fields)
{
	const char *kind = field_str(fields, "review");
	if (!kind)
		return 0;
	g_autofree char *counter = g_strconcat("runs_", kind, NULL);
	return (gint64)counter_row_get(desk->table, counter);
}

static Fate
find_obstacle(Desk *desk, const TimerRow *timer_row, const json_t *fields)
{
	if (!field_bool(fields, "overlap") &&
	    timer_row_is_running(desk->table, timer_row) &&
	    scheduler_is_active(desk, timer_row->thread))
		return FATE_OVERLAP;
	if (field_str(fields, "review") &&
	    runs_to_review(desk, fields) == timer_row->runs)
		return FATE_NOTHING_NEW;
	return FATE_NONE;
}

/* The settings borrow from name and fields. */
static ThreadSettings
settings_of(const char *name, const json_t *fields)
{
	ThreadSettings settings =
	    thread_settings_from_json(json_object_get(fields, "inherited"));
	/* A follow-up goes on with its thread's work, and has no budget of its own. */
	if (!settings.timer && (!timer_is_agents(fields) || !field_str(fields, "at")))
		settings.timer = name;
	settings.review |= field_str(fields, "review") != NULL;
	settings.tools = json_object_get(fields, "tools") ?: settings.tools;
	settings.model = field_str(fields, "model") ?: settings.model;
	settings.limits = json_object_get(fields, "limits") ?: settings.limits;
	return settings;
}

static Debt
debt_of(const TimerRow *timer_row, const json_t *fields, Time now)
{
	const Schedule *schedule = &timer_row->cursor.schedule;
	if (field_is(fields, "kind", "event") || field_str(fields, "review"))
		return DEBT_NONE;
	if (field_str(fields, "when"))
		return DEBT_FINDING;
	return schedule->kind != SCHEDULE_AT &&
	        schedule_shortest_gap(schedule, now) < FREQUENT
	    ? DEBT_ROUND
	    : DEBT_REMINDER;
}

static char *
text_of(const TimerRow *timer_row, const json_t *fields)
{
	if (!field_str(fields, "review") || !timer_row->fired)
		return g_strdup(field_str(fields, "text"));
	g_autofree char *last =
	    time_format(timer_row->fired, timer_row->cursor.schedule.zone);
	return g_strdup_printf("%s\n\nLast review: %s", field_str(fields, "text"), last);
}

static void
fire(Desk *desk, TimerRow *timer_row, const json_t *fields, Slots *slot, const char *data)
{
	Time now = desk_now(desk);
	g_autofree char *uid = id_new(now);
	g_autofree char *source = g_strconcat("timer:", timer_row->name, NULL);
	g_autofree char *text = text_of(timer_row, fields);
	Event event = {
		.uid = uid,
		.id = source,
		.source = source,
		.text = text,
		.data = data,
		.tainted = field_is(fields, "review", "tainted"),
		.own = timer_is_agents(fields),
		.debt = debt_of(timer_row, fields, now),
		.time = now,
		.settings = settings_of(timer_row->name, fields),
	};
	event_set_fields(&event, fields);
	g_autofree char *due = time_format(slot->first, NULL);
	g_autofree char *id = g_strconcat(event.id, "@", due, NULL);
	event.id = id;

	if (!events_accept(desk, &event)) {
		slot->fate = FATE_REPEAT;
		timer_row_record(desk->store, timer_row, slot, NULL);
		return;
	}
	timer_row->fired = now;
	timer_row->runs = runs_to_review(desk, fields);
	const char *thread = event.thread ? event.thread : uid;
	/* The event's key may have routed it to another thread, whose end we cannot
	 * follow. */
	if (!scheduler_is_active(desk, thread)) {
		slot->fate = FATE_RAN;
		thread = NULL;
	}
	timer_row_record(desk->store, timer_row, slot, thread);
}

void
timer_fire(Desk *desk, TimerRow *timer_row, const WhenResult *when)
{
	timer_files_hold(desk, timer_row);
	g_autoptr(json_t) fields = timer_files_fields(desk, timer_row->name);
	Circumstances circumstances = {
		.catch_up = !json_is_false(json_object_get(fields, "catch_up")),
		.obstacle =
		    when ? when->obstacle : find_obstacle(desk, timer_row, fields),
	};
	Cursor cursor = timer_row->cursor;
	Plan plan =
	    plan_due(&cursor, &circumstances, when ? when->asked : desk_now(desk));
	bool fires = plan.latest.fate == FATE_FIRED;
	if (fires && !when && field_str(fields, "when")) {
		timer_row_put(desk->store, timer_row, QUEUE_CHECK, plan.latest.first);
		return;
	}

	timer_row->cursor = cursor;
	timer_row_record(desk->store, timer_row, &plan.passed, NULL);
	if (fires)
		fire(desk, timer_row, fields, &plan.latest, when ? when->output : NULL);
	else
		timer_row_record(desk->store, timer_row, &plan.latest, NULL);
	timer_files_put(desk, timer_row);
}
