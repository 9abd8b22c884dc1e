/*
 * schedule_timer.c - set, replace or cancel one of the agent's timers.
 */
#include <string.h>

#include "base/id.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/when.h"
#include "daemon/builtins/schedule.h"
#include "daemon/history/history.h"
#include "daemon/timers/reload.h"
#include "daemon/timers/timers.h"
#include "daemon/timers/wake_quota.h"
#include "outbox/rules.h"
#include "state/pause.h"
#include "timers/describe.h"

#define MAX_TIMERS 100 /* that are set at once */
#define MAX_AHEAD (10 * (366 * G_TIME_SPAN_DAY))
#define RECURRING_FLOOR (5 * G_TIME_SPAN_MINUTE)

/* For one origin in a day. After QUICK_TIMERS, follow-ups have the SLOW_FLOOR. */
#define DAILY_TIMERS 50
#define QUICK_TIMERS 10
#define SLOW_FLOOR (15 * G_TIME_SPAN_MINUTE)

static const char *const time_keys[] = { "cron", "every", "at", "start" };

void
timer_change_clear(TimerChange *change)
{
	g_free(change->name);
	g_clear_pointer(&change->bytes, g_bytes_unref);
	g_clear_pointer(&change->old, timer_free);
	json_decref(change->fields);
}

static bool
recurs(const Schedule *schedule)
{
	return schedule->kind != SCHEDULE_AT;
}

static bool
gives_time(const Call *call)
{
	for (size_t i = 0; i < G_N_ELEMENTS(time_keys); i++)
		if (schedule_argument(call, time_keys[i]))
			return true;
	return false;
}

static bool
read_old(TimerChange *change, Desk *desk, const char *name, GError **err)
{
	g_autofree char *path = timer_path(name);
	g_autoptr(json_t) known = timer_files_fields(desk, name);
	change->name = g_strdup(name);
	change->bytes =
	    known ? store_read(desk->store, path, TIMER_MAX_SIZE, NULL) : NULL;
	/* The file decides, since the owner may just have made it theirs. */
	if (change->bytes)
		change->old = timer_parse(
		    change->bytes, path, timers_zones(desk), desk_now(desk), NULL);
	if (change->old && timer_is_agents(change->old->fields))
		return true;
	return fail(err, EX_NOINPUT, "you have no timer '%s'; %s", name,
	    change->old
	        ? "it is the owner's, who can edit its file in timers/ or run 'nightdesk pause --timer'"
	        : "`list` gives their names");
}

/* The time fields of the file, in which a time such as "2h" is spelt out. */
static bool
read_times(TimerChange *change, const Call *call, Time now, GError **err)
{
	const json_t *old = change->old ? change->old->fields : NULL;
	json_t *fields = change->fields = json_object();
	for (size_t i = 0; i < G_N_ELEMENTS(time_keys); i++)
		field_set_str(fields, time_keys[i],
		    gives_time(call) ? schedule_argument(call, time_keys[i])
		                     : field_str(old, time_keys[i]));
	field_set_str(fields, "timezone",
	    schedule_argument(call, "timezone") ?: field_str(old, "timezone"));

	Schedule *schedule = &change->schedule;
	if (!timer_read_schedule(fields, timers_zones(call->desk), now, schedule, err))
		return false;
	if (schedule->has_start || !recurs(schedule)) {
		schedule->at += (G_TIME_SPAN_SECOND - schedule->at % G_TIME_SPAN_SECOND) %
		    G_TIME_SPAN_SECOND;
		g_autofree char *exact = time_format(schedule->at, schedule->zone);
		json_object_del(fields, "at");
		field_set_str(fields, schedule->has_start ? "start" : "at", exact);
	}
	return true;
}

/* The delay of a one-off; the least interval of any other. */
static GTimeSpan
gap_of(const Schedule *schedule, Time now)
{
	return recurs(schedule) ? schedule_shortest_gap(schedule, now)
	                        : schedule->at - now;
}

static bool
check_pace(const Schedule *schedule, Time now, GError **err)
{
	GTimeSpan floor = recurs(schedule) ? RECURRING_FLOOR : SELF_WAKE_FLOOR;
	g_autofree char *least = duration_format(floor),
	                *time = when_format(now, schedule->zone);
	if (gap_of(schedule, now) < floor)
		return fail(err, EX_DATAERR, "too soon: it is %s, and the least %s is %s",
		    time, recurs(schedule) ? "interval" : "delay", least);
	return schedule->at - now <= MAX_AHEAD ||
	    fail(err, EX_DATAERR, "at: is over ten years away; it is %s", time);
}

bool
timer_change_plan(TimerChange *change, const Call *call, GError **err)
{
	const char *replace = schedule_argument(call, "replace"),
	           *cancel = schedule_argument(call, "cancel");
	if (replace && cancel && !g_str_equal(replace, cancel))
		return fail(err, EX_DATAERR, "give only one of replace and cancel");
	if ((replace || cancel) && !read_old(change, call->desk, replace ?: cancel, err))
		return false;
	/* A cancel that gives a new time is a replacement. */
	if (cancel && !replace && !gives_time(call))
		return true;

	const json_t *old = change->old ? change->old->fields : NULL;
	change->text = schedule_argument(call, "text") ?: field_str(old, "text");
	if (!change->text)
		return fail(err, EX_DATAERR, "text: say what is to be done");
	if (!old && timer_files_count_agents(call->desk) >= MAX_TIMERS)
		return fail(
		    err, EX_TEMPFAIL, "you have %d timers; cancel one first", MAX_TIMERS);
	if (!schedule_inherit(call, &change->settings, err))
		return false;
	change->settings.tools = change->settings.tools ?: json_object_get(old, "tools");
	Time now = desk_now(call->desk);
	return read_times(change, call, now, err) &&
	    check_pace(&change->schedule, now, err);
}

const char *
timer_change_concern(const TimerChange *change, const Call *call)
{
	if (!call->tainted)
		return NULL;
	/* The owner approved a stamped timer that recurs, and a new one would need that
	 * again. */
	if (change->old &&
	    (!field_is(change->old->fields, "trust", "external") ||
	        (recurs(&change->old->schedule) &&
	            g_strcmp0(call->settings->timer, change->name) != 0)))
		return "this thread has read outside content, and would change a timer that you asked for";
	return change->fields && recurs(&change->schedule)
	    ? "this thread has read outside content, and would set a recurring timer"
	    : NULL;
}

/* What an owner may want to edit gets keys of its own; the rest goes under inherited:. */
static GBytes *
render(const TimerChange *change, const Call *call)
{
	const json_t *old = change->old ? change->old->fields : NULL;
	bool keeps_text = !schedule_argument(call, "text");
	bool asked_for =
	    call->debt || call->approval || (old && !field_is(old, "kind", "event"));
	bool stamped =
	    call->tainted || (keeps_text && field_is(old, "trust", "external"));
	g_autoptr(json_t) fields = json_copy(change->fields);
	field_set_str(fields, "by", "agent");
	field_set_str(fields, "kind", asked_for ? NULL : "event");
	field_set_str(fields, "trust", stamped ? "external" : NULL);
	json_object_set(fields, "paused", json_object_get(old, "paused"));

	ThreadSettings settings = change->settings;
	if (recurs(&change->schedule)) {
		settings.parent = NULL;
		settings.origin = wake_quota_origin(call);
	} else {
		field_set_str(fields, "thread", call->thread);
	}
	json_object_set(fields, "tools", g_steal_pointer(&settings.tools));
	field_set_str(fields, "model", g_steal_pointer(&settings.model));
	json_object_set(fields, "limits", g_steal_pointer(&settings.limits));
	json_object_set_new(fields, "inherited", thread_settings_to_json(&settings));
	g_autofree char *text = secrets_redact(call->desk->secrets, change->text);
	return bytes_take_text(note_render(fields, text));
}

static bool
is_taken(Desk *desk, const char *name)
{
	g_autofree char *path = timer_path(name);
	g_autoptr(json_t) fields = timer_files_fields(desk, name);
	return fields || file_exists(desk->root, path) || g_str_equal(name, "main") ||
	    pause_is_set(desk->table, PAUSE_TIMER, name);
}

static char *
new_name(const Call *call)
{
	g_autofree char *letters = id_random(6);
	g_autofree char *stem =
	    schedule_name_for(call) ?: g_strconcat("timer-", letters, NULL);
	char *name = g_strdup(stem);
	for (int number = 2; is_taken(call->desk, name); number++) {
		g_free(name);
		name = g_strdup_printf("%s-%d", stem, number);
	}
	return name;
}

static bool
take_quota(const Call *call, const Schedule *schedule, GError **err)
{
	bool quick = gap_of(schedule, desk_now(call->desk)) < SLOW_FLOOR;
	return wake_quota_take(call, "timers", quick ? QUICK_TIMERS : DAILY_TIMERS) ||
	    fail(err, EX_TEMPFAIL,
	        "this work has set too many timers today (%d, the first %d of them under %d minutes); "
	        "do not poll: wait for an event, or tell the owner",
	        DAILY_TIMERS, QUICK_TIMERS, (int)(SLOW_FLOOR / G_TIME_SPAN_MINUTE));
}

static char *
describe(Desk *desk, const char *verb, const char *name)
{
	g_autoptr(TimerRow) row = timer_row_get(desk->table, name, timers_zones(desk));
	const Schedule *schedule = &row->cursor.schedule;
	Time next = cursor_next(&row->cursor);
	g_autofree char *words = schedule_describe(schedule);
	g_autofree char *time = time_format_as(next, schedule->zone, "%FT%T%:z, a %A");
	return g_strdup_printf("%s %s: %s. Next: %s.%s%s", verb, name, words, time,
	    row->cursor.hold ? " The owner has paused it." : "",
	    rules_quiet_until(desk->config, next)
	        ? " That is in the quiet hours: if the owner must hear then, its text must say to send with high priority."
	        : "");
}

char *
timer_change_apply(
    const TimerChange *change, const Call *call, json_t *changed, GError **err)
{
	Desk *desk = call->desk;
	g_autofree char *name = change->old ? g_strdup(change->name) : new_name(call);
	g_autofree char *path = timer_path(name);
	if (!history_may_write(desk, path, err) ||
	    (change->fields && !take_quota(call, &change->schedule, err)))
		return NULL;
	g_autoptr(GBytes) bytes = change->fields ? render(change, call) : NULL;
	history_write(desk, call->owner, path, change->bytes, bytes);
	timers_reread(desk, name);
	strings_add(changed, path);
	return bytes ? describe(desk, change->old ? "Replaced" : "Set", name)
	             : g_strdup_printf("Cancelled %s.", name);
}
