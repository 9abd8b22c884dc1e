/*
 * schedule.c - the tool by which the agent sets its own timers and starts threads.
 *
 * What it makes has its caller's settings and taint, so that it can do no more
 * than the caller could.
 */
#include <string.h>

#include "base/id.h"
#include "base/limits.h"
#include "base/text.h"
#include "daemon/events/events.h"
#include "daemon/history/history.h"
#include "daemon/timers/reload.h"
#include "daemon/timers/timers.h"
#include "daemon/timers/wake_quota.h"
#include "daemon/tools/call.h"
#include "state/subtask_row.h"
#include "timers/describe.h"
#include "timers/timer.h"

#define PREFIX "agent-"
#define MAX_TIMERS 100 /* that are set at once */
#define MAX_DEPTH 3    /* of threads that threads start */
#define MAX_AHEAD (10 * (366 * G_TIME_SPAN_DAY))
#define RECURRING_FLOOR (5 * G_TIME_SPAN_MINUTE)

/* For one origin in a day. After QUICK_TIMERS, follow-ups have the SLOW_FLOOR. */
#define DAILY_TIMERS 50
#define DAILY_THREADS 20
#define QUICK_TIMERS 10
#define SLOW_FLOOR (15 * G_TIME_SPAN_MINUTE)

/* Some models fill in every parameter, and leave those they do not mean empty. */
static const char *
argument(const json_t *args, const char *key)
{
	const char *text = field_str(args, key);
	return text && !text_is_blank(text) ? text : NULL;
}

static bool
is_recurring(const json_t *args)
{
	return argument(args, "cron") || argument(args, "every");
}

/* The caller's settings, with the tools that it asks for if they are among its own. */
static bool
inherit(const Call *call, ThreadSettings *settings, GError **err)
{
	const json_t *have = call->settings->tools;
	json_t *wanted = json_object_get(call->args, "tools");
	for (size_t i = 0; have && i < json_array_size(wanted); i++) {
		const char *tool = json_string_value(json_array_get(wanted, i));
		if (!strings_have(have, tool))
			return fail(err, EX_NOPERM,
			    "tools: this thread has no '%s' to pass on", tool);
	}
	*settings = *call->settings;
	if (json_array_size(wanted))
		settings->tools = wanted;
	return true;
}

static char *
start_thread(const Call *call, ThreadSettings settings, GError **err)
{
	if (++settings.depth > MAX_DEPTH ||
	    !wake_quota_take(call, "threads", DAILY_THREADS)) {
		fail(err, EX_TEMPFAIL,
		    "no more threads can be started from here (%d deep, %d a day); do it yourself",
		    MAX_DEPTH, DAILY_THREADS);
		return NULL;
	}
	settings.parent = call->thread;
	settings.origin = wake_quota_origin(call);
	Time now = desk_now(call->desk);
	g_autofree char *uid = id_new(now);
	subtask_row_put(call->desk->store, call->thread, uid, call->debt);
	events_accept(call->desk,
	    &(Event){ .uid = uid,
	        .thread = uid,
	        .source = "schedule",
	        .text = argument(call->args, "text"),
	        .own = true,
	        .tainted = call->tainted,
	        .private = call->private,
	        .personal = call->personal,
	        .time = now,
	        .settings = settings });
	return g_strdup_printf(
	    "Started thread %s. Its report comes here when it ends; do not poll.", uid);
}

/* The time fields of the file. A delay, such as "2h", becomes the time at its end. */
static json_t *
read_time(const Call *call, Schedule *schedule, GError **err)
{
	static const char *const keys[] = { "cron", "every", "at", "timezone" };
	g_autoptr(json_t) fields = json_object();
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		field_set_str(fields, keys[i], argument(call->args, keys[i]));

	Time now = desk_now(call->desk);
	const char *at = field_str(fields, "at");
	GTimeSpan delay = 0;
	if (at &&
	    duration_parse(at + (g_str_has_prefix(at, "in ") ? 3 : 0), &delay, NULL)) {
		g_autofree char *end =
		    time_format(now + delay + G_TIME_SPAN_SECOND, NULL);
		field_set_str(fields, "at", end);
	}
	if (!timer_read_schedule(fields, timers_zones(call->desk), now, schedule, err))
		return NULL;
	if (at) {
		g_autofree char *exact = time_format(schedule->at, schedule->zone);
		field_set_str(fields, "at", exact);
	}
	return g_steal_pointer(&fields);
}

static bool
check_pace(const Call *call, const Schedule *schedule, GError **err)
{
	Time now = desk_now(call->desk);
	bool once = schedule->kind == SCHEDULE_AT;
	GTimeSpan gap = once ? schedule->at - now : schedule_shortest_gap(schedule, now);
	GTimeSpan floor = once ? SELF_WAKE_FLOOR : RECURRING_FLOOR;
	g_autofree char *least = duration_format(floor);
	g_autofree char *time = time_format(now, schedule->zone);
	if (gap < floor)
		return fail(err, EX_DATAERR, "too soon: it is %s, and the least %s is %s",
		    time, once ? "delay" : "interval", least);
	if (once && gap > MAX_AHEAD)
		return fail(
		    err, EX_DATAERR, "at: is over ten years away; it is %s", time);
	if (wake_quota_take(
	        call, "timers", gap < SLOW_FLOOR ? QUICK_TIMERS : DAILY_TIMERS))
		return true;
	return fail(err, EX_TEMPFAIL,
	    "this work has set too many timers today (%d, the first %d of them under %d minutes); "
	    "do not poll: wait for an event, or tell the owner",
	    DAILY_TIMERS, QUICK_TIMERS, (int)(SLOW_FLOOR / G_TIME_SPAN_MINUTE));
}

/* {name: fields} */
static json_t *
own_timers(Desk *desk)
{
	json_t *timers = timer_files_select(desk, PREFIX);
	const char *name;
	json_t *fields;
	void *next;
	json_object_foreach_safe(timers, next, name, fields)
		if (!timer_is_agents(fields))
			json_object_del(timers, name);
	return timers;
}

/* What an owner may want to edit gets keys of its own; the rest goes under inherited:. */
static GBytes *
render(const Call *call, json_t *fields, ThreadSettings settings)
{
	field_set_str(fields, "by", "agent");
	field_set_str(fields, "kind", call->debt || call->approval ? NULL : "event");
	field_set_str(fields, "trust", call->tainted ? "external" : NULL);
	if (is_recurring(fields)) {
		settings.parent = NULL;
		settings.origin = wake_quota_origin(call);
	} else {
		field_set_str(fields, "thread", call->thread);
	}
	json_object_set(fields, "tools", g_steal_pointer(&settings.tools));
	field_set_str(fields, "model", g_steal_pointer(&settings.model));
	json_object_set(fields, "limits", g_steal_pointer(&settings.limits));
	json_object_set_new(fields, "inherited", thread_settings_to_json(&settings));
	g_autofree char *text =
	    secrets_redact(call->desk->secrets, argument(call->args, "text"));
	return bytes_take_text(note_render(fields, text));
}

static char *
set_timer(const Call *call, ThreadSettings settings, json_t *changed, GError **err)
{
	Desk *desk = call->desk;
	g_autoptr(json_t) own = own_timers(desk);
	if (json_object_size(own) >= MAX_TIMERS) {
		fail(
		    err, EX_TEMPFAIL, "you have %d timers; cancel one first", MAX_TIMERS);
		return NULL;
	}
	Schedule schedule;
	g_autoptr(json_t) fields = read_time(call, &schedule, err);
	if (!fields || !check_pace(call, &schedule, err))
		return NULL;

	g_autofree char *random = id_random(8);
	g_autofree char *name = g_strconcat(PREFIX, random, NULL);
	g_autofree char *path = timer_path(name);
	g_autoptr(GBytes) bytes = render(call, fields, settings);
	history_write(desk, call->owner, path, NULL, bytes);
	timers_reread(desk, name);
	strings_add(changed, path);

	g_autofree char *words = schedule_describe(&schedule);
	g_autofree char *next =
	    time_format(schedule_next(&schedule, desk_now(desk)), schedule.zone);
	return g_strdup_printf("Set %s: %s. Next: %s.", name, words, next);
}

static char *
add(const Call *call, json_t *changed, GError **err)
{
	const char *text = argument(call->args, "text");
	if (!text || strlen(text) > TIMER_MAX_SIZE / 2) {
		fail(err, EX_DATAERR,
		    "text: say what is to be done, in at most %zu bytes",
		    TIMER_MAX_SIZE / 2);
		return NULL;
	}
	ThreadSettings settings = { 0 };
	if (!inherit(call, &settings, err))
		return NULL;
	if (is_recurring(call->args) || argument(call->args, "at"))
		return set_timer(call, settings, changed, err);
	return start_thread(call, settings, err);
}

static char *
cancel(const Call *call, json_t *changed, GError **err)
{
	Desk *desk = call->desk;
	const char *name = argument(call->args, "cancel");
	g_autoptr(json_t) own = own_timers(desk);
	g_autofree char *path = timer_path(name);
	g_autoptr(GBytes) bytes = json_object_get(own, name)
	    ? store_read(desk->store, path, TIMER_MAX_SIZE, NULL)
	    : NULL;
	/* The file decides, since the owner may just have made it theirs. */
	g_autoptr(Timer) timer = bytes
	    ? timer_parse(bytes, path, timers_zones(desk), desk_now(desk), NULL)
	    : NULL;
	if (!timer || !timer_is_agents(timer->fields)) {
		fail(err, EX_NOINPUT,
		    "you have no timer '%s'; only the owner changes the owner's timers",
		    name);
		return NULL;
	}
	history_write(desk, call->owner, path, bytes, NULL);
	timers_reread(desk, name);
	strings_add(changed, path);
	return g_strdup_printf("Cancelled %s.", name);
}

static char *
list(Desk *desk, bool *stamped)
{
	g_autoptr(json_t) own = own_timers(desk);
	GString *out = g_string_new(json_object_size(own) ? "" : "You have no timers.");
	const char *name;
	json_t *fields;
	json_object_foreach(own, name, fields) {
		g_autoptr(TimerRow) row =
		    timer_row_get(desk->table, name, timers_zones(desk));
		g_autofree char *words = schedule_describe(&row->cursor.schedule);
		g_autofree char *text = text_line(field_str(fields, "text"), 200);
		g_string_append_printf(out, "%s (%s%s): %s\n", name, words,
		    row->cursor.hold ? "; paused by the owner" : "", text);
		*stamped |= field_is(fields, "trust", "external");
	}
	return g_string_free(out, FALSE);
}

static void
run(Call *call)
{
	g_autoptr(GError) err = NULL;
	g_autoptr(json_t) changed = json_array();
	g_autofree char *text = NULL;
	bool stamped = false;
	if (argument(call->args, "cancel"))
		text = cancel(call, changed, &err);
	else if (field_bool(call->args, "list"))
		text = list(call->desk, &stamped);
	else
		text = add(call, changed, &err);

	if (err)
		call_fail(call, "%s", err->message);
	else
		call_finish(call,
		    &(Outcome){ .text = text, .external = stamped, .changed = changed });
}

static void
assess(const Call *call, Assessment *assessment)
{
	if (argument(call->args, "cancel"))
		return;
	if (field_bool(call->args, "list"))
		assessment->risk = RISK_READ;
	else if (call->tainted && is_recurring(call->args))
		assessment->concern =
		    "this thread has read outside content, and would set a recurring timer";
}

const Builtin schedule_builtin = {
	.name = "schedule",
	.description =
	    "Have `text` done later: once in this thread (`at`: \"2027-03-01 09:00\" or a delay, "
	    "\"2h\") or repeatedly (`every`: \"1d\", or `cron`). With no time, a separate thread "
	    "does it now and reports back. Or `list` your timers, or `cancel` one by name.",
	/* clang-format off */
	.parameters = JSON_TEXT({
		"type": "object", "additionalProperties": false,
		"properties": {
			"text": {"type": "string"},
			"at": {"type": "string"},
			"every": {"type": "string"},
			"cron": {"type": "string"},
			"timezone": {"type": "string"},
			"tools": {"type": "array", "items": {"type": "string"}},
			"list": {"type": "boolean"},
			"cancel": {"type": "string"}
		}}),
	/* clang-format on */
	.risk = RISK_REVERSIBLE,
	.assess = assess,
	.run = run,
};
