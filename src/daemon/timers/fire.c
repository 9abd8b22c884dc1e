#include "daemon/timers/fire.h"

#include "base/id.h"
#include "base/when.h"
#include "daemon/events/events.h"
#include "daemon/events/thread_names.h"
#include "daemon/outbox/send.h"
#include "daemon/run/scheduler.h"
#include "daemon/timers/reload.h"
#include "state/counter_row.h"
#include "state/event_row.h"
#include "state/timer_text.h"
#include "timers/timer.h"
#include "web/spelling.h"

#define FREQUENT (4 * G_TIME_SPAN_HOUR)
#define LATE (10 * G_TIME_SPAN_MINUTE)

/* How many runs there have been of the kind that the timer reviews. */
static gint64
runs_to_review(Desk *desk, const json_t *fields)
{
	const char *kind = field_str(fields, "review");
	if (!kind)
		return 0;
	g_autofree char *counter = g_strconcat("runs_", kind, NULL);
	double addressed = g_str_equal(kind, "clean")
	    ? counter_row_get(desk->table, "runs_addressed")
	    : 0;
	return (gint64)(counter_row_get(desk->table, counter) + addressed);
}

static bool
has_event_in_hand(Desk *desk, const TimerRow *timer_row)
{
	g_autofree char *source = g_strconcat("timer:", timer_row->name, NULL);
	g_autoptr(GPtrArray) rows = event_rows(desk->table, timer_row->thread, 0);
	for (guint i = 0; i < rows->len; i++)
		if (field_is(((const Row *)rows->pdata[i])->value, "source", source))
			return true;
	return false;
}

/* What the timer's previous firing means for this one. */
static Fate
find_overlap(Desk *desk, const TimerRow *timer_row)
{
	if (!timer_row_is_running(desk->table, timer_row))
		return FATE_NONE;
	/* What main waits for is seldom the timer's business. */
	if (g_str_equal(timer_row->thread, "main"))
		return has_event_in_hand(desk, timer_row) ? FATE_OVERLAP : FATE_NONE;
	g_autoptr(ThreadRow) thread = thread_row_load(desk->table, timer_row->thread);
	if (thread->state == STATE_WAITING_APPROVAL ||
	    thread->state == STATE_RETRY_SCHEDULED)
		return FATE_POSTPONED;
	return state_is_final(thread->state) ? FATE_NONE : FATE_OVERLAP;
}

static Fate
find_obstacle(Desk *desk, const TimerRow *timer_row, const json_t *fields)
{
	Fate overlap =
	    field_bool(fields, "overlap") ? FATE_NONE : find_overlap(desk, timer_row);
	if (overlap)
		return overlap;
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
	if (!settings.timer &&
	    (!timer_is_agents(fields) || field_str(fields, "cron") ||
	        field_str(fields, "every")))
		settings.timer = name;
	settings.review |= field_str(fields, "review") != NULL;
	settings.tools = json_object_get(fields, "tools") ?: settings.tools;
	settings.model = field_str(fields, "model") ?: settings.model;
	settings.limits = json_object_get(fields, "limits") ?: settings.limits;
	return settings;
}

static bool
has_condition(const json_t *fields)
{
	return field_str(fields, "when") || json_object_get(fields, "watch");
}

static Debt
debt_of(const TimerRow *timer_row, const json_t *fields, Time now)
{
	const Schedule *schedule = &timer_row->cursor.schedule;
	if (field_is(fields, "kind", "event") || field_str(fields, "review"))
		return DEBT_NONE;
	if (has_condition(fields))
		return DEBT_FINDING;
	return schedule->kind != SCHEDULE_AT &&
	        schedule_shortest_gap(schedule, now) < FREQUENT
	    ? DEBT_ROUND
	    : DEBT_REMINDER;
}

static char *
text_of(const TimerRow *timer_row, const json_t *fields, Time due, Time now)
{
	GTimeZone *zone = timer_row->cursor.schedule.zone;
	GString *text = g_string_new(field_str(fields, "text"));
	if (field_str(fields, "review")) {
		g_autofree char *last = time_format(timer_row->fired, zone);
		if (timer_row->fired)
			g_string_append_printf(text, "\n\nLast review: %s", last);
	} else if (json_object_get(fields, "watch")) {
		/* Else a thread that has found what it looked for asks to cancel it. */
		if (timer_is_agents(fields) && !field_is(fields, "trust", "external"))
			g_string_append(text,
			    "\n\n[nightdesk] A watch costs nothing; leave it until the owner ends it.");
	} else if (now - due >= LATE) {
		g_autofree char *when = when_format(due, zone);
		g_string_append_printf(
		    text, "\n\n[nightdesk] This is late: it was due %s.", when);
	}
	return g_string_free(text, FALSE);
}

/* No outside content chose the URLs in a text that has no stamp, so those pass too. */
static json_t *
urls_of(const json_t *fields)
{
	bool clean = timer_is_agents(fields) && !field_is(fields, "trust", "external");
	json_t *urls =
	    clean ? spelling_find_urls(field_str(fields, "text"), true) : json_array();
	strings_add_all(urls, json_object_get(fields, "urls"));
	if (!field_bool(fields, "confined"))
		strings_add_all(urls, json_object_get(fields, "watch"));
	return urls;
}

static void
fire(Desk *desk, TimerRow *timer_row, const json_t *fields, Slots *slot, bool by_command,
    const WhenResult *when)
{
	Time now = desk_now(desk);
	g_autofree char *uid = events_new_uid(desk);
	g_autofree char *source = g_strconcat("timer:", timer_row->name, NULL);
	g_autoptr(json_t) whole = timer_text_unseal(desk->table, fields);
	g_autofree char *text = text_of(timer_row, whole ?: fields, slot->first, now);
	g_autoptr(json_t) urls = urls_of(whole ?: fields);
	Event event = {
		.uid = uid,
		.id = source,
		.source = source,
		.text = text,
		.data = when ? when->output : NULL,
		.links = when ? when->links : NULL,
		.tainted = field_is(fields, "review", "tainted"),
		.private = timer_is_stub(fields) || (when && when->private),
		.personal = field_bool(fields, "personal") ||
		    (when && when->output && field_str(fields, "when")),
		.urls = urls,
		.own = timer_is_agents(fields),
		.debt = debt_of(timer_row, whole ?: fields, now),
		.time = now,
		.settings = settings_of(timer_row->name, fields),
	};
	event_set_fields(&event, fields);
	g_autofree char *due = time_format(slot->first, NULL);
	g_autofree char *id =
	    g_strconcat(event.id, "@", due, by_command ? "+" : NULL, uid, NULL);
	event.id = id;
	g_autofree char *own_thread = event.thread ? NULL : thread_name_for(desk, &event);
	event.thread = event.thread ?: own_thread;

	if (!events_accept(desk, &event)) {
		slot->fate = FATE_REPEAT;
		timer_row_record(desk->store, timer_row, slot, NULL);
		return;
	}
	timer_row->fired = now;
	timer_row->runs = runs_to_review(desk, fields);
	const char *thread = event.thread;
	/* The event's key may have routed it to another thread, whose end we cannot
	 * follow. */
	if (!scheduler_is_active(desk, thread)) {
		slot->fate = FATE_RAN;
		thread = NULL;
	}
	timer_row_record(desk->store, timer_row, slot, thread);
}

/* Records a slot that does not fire now. */
static void
skip(Desk *desk, TimerRow *timer_row, Slots slot, bool catch_up, const WhenResult *when)
{
	g_autofree char *cause = id_key("timer-skipped/", timer_row->name);
	if (slot.fate == FATE_POSTPONED && catch_up) {
		timer_row_postpone(desk->store, timer_row, slot.first);
	} else if (slot.fate == FATE_POSTPONED) {
		slot.fate = FATE_OVERLAP;
		messages_notice(desk, NULL, cause,
		    "The timer %s did not run: its previous run, the thread %s, is held up, and catch_up is off.",
		    timer_row->name, timer_row->thread);
	}
	timer_row_record(desk->store, timer_row, &slot, NULL);
	if (slot.count && when && when->obstacle)
		timer_row_explain(desk->store, timer_row, when->status, when->errors);
}

bool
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
	bool extra = !plan.latest.count && timer_row->extra >= EXTRA_LATE;
	bool by_command = extra && timer_row->extra == EXTRA_BY_COMMAND;
	if (extra) {
		Fate obstacle = by_command && !when ? FATE_NONE : circumstances.obstacle;
		plan.latest = (Slots){ obstacle ?: FATE_FIRED, timer_row->extra_slot,
			timer_row->extra_slot, 1 };
	}
	bool fires = plan.latest.fate == FATE_FIRED;
	g_autoptr(json_t) whole = fires ? timer_text_unseal(desk->table, fields) : NULL;
	if (!when && has_condition(whole)) {
		timer_row_put(desk->store, timer_row, QUEUE_CHECK, plan.latest.first);
		return false;
	}

	timer_row->cursor = cursor;
	if (fires || extra)
		timer_row->extra = EXTRA_NONE;
	timer_row_record(desk->store, timer_row, &plan.passed, NULL);
	if (fires)
		fire(desk, timer_row, fields, &plan.latest, by_command, when);
	else
		skip(desk, timer_row, plan.latest, circumstances.catch_up, when);
	timer_files_put(desk, timer_row);
	return fires && plan.latest.fate != FATE_REPEAT;
}
