/*
 * schedule_timer.c - set, replace or cancel one of the agent's timers.
 */
#include <string.h>

#include "base/id.h"
#include "base/keys.h"
#include "base/limits.h"
#include "base/slug.h"
#include "base/text.h"
#include "base/when.h"
#include "daemon/builtins/schedule.h"
#include "daemon/history/history.h"
#include "daemon/timers/reload.h"
#include "daemon/timers/timers.h"
#include "daemon/timers/wake_quota.h"
#include "daemon/tools/urls.h"
#include "outbox/rules.h"
#include "state/pause.h"
#include "state/timer_text.h"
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
	json_decref(change->quoted);
	json_decref(change->watch);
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
		change->old = timer_text_parse(desk->table, change->bytes, path,
		    timers_zones(desk), desk_now(desk), NULL);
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
	/* Drop a comment in cron:, which would be the model's words without their labels.
	 */
	if (field_str(fields, "cron")) {
		g_auto(GStrv) parts =
		    g_regex_split_simple("\\s+#", field_str(fields, "cron"), 0, 0);
		field_set_str(fields, "cron", parts[0]);
	}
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

/* The owner's sentence does not vouch for a URL that a tainted thread put beside it. */
static bool
watches_only_owners_urls(const TimerChange *change, const Call *call)
{
	for (size_t i = 0; call->tainted && i < json_array_size(change->watch); i++)
		if (!urls_is_owners(
		        call, json_string_value(json_array_get(change->watch, i))))
			return false;
	return true;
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
	if (!old && !gives_time(call))
		return fail(err, EX_DATAERR, "watch: say how often, with every or cron");
	if (schedule_argument(call, "text") && call->context &&
	    (call->tainted || call->private))
		change->quoted = quote_take(call->context, change->text);
	if (!old && timer_files_count_agents(call->desk) >= MAX_TIMERS)
		return fail(
		    err, EX_TEMPFAIL, "you have %d timers; cancel one first", MAX_TIMERS);
	if (!schedule_inherit(call, &change->settings, err))
		return false;
	change->settings.tools = change->settings.tools ?: json_object_get(old, "tools");
	Time now = desk_now(call->desk);
	if (!read_times(change, call, now, err) ||
	    !check_pace(&change->schedule, now, err) ||
	    !timer_change_plan_watch(change, call, err))
		return false;
	if (change->quoted && !watches_only_owners_urls(change, call))
		g_clear_pointer(&change->quoted, json_decref);
	return true;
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
	return change->fields && recurs(&change->schedule) && !change->quoted
	    ? "this thread has read outside content, and would set a recurring timer"
	    : NULL;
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
new_name(const TimerChange *change, const Call *call)
{
	g_autofree char *letters = id_random(6);
	g_autofree char *chosen = schedule_name_for(call);
	/* A timer in the owner's words is clean, so its name must be among them too. */
	if (change->quoted && !(chosen && slug_is_from(chosen, change->text))) {
		g_free(chosen);
		chosen = keys_find(change->text) ? NULL : slug_of_text(change->text);
	}
	g_autofree char *stem = g_strdup(chosen) ?: g_strconcat("timer-", letters, NULL);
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
describe(Desk *desk, const char *verb, const char *name, json_t *saw)
{
	g_autoptr(TimerRow) row = timer_row_get(desk->table, name, timers_zones(desk));
	const Schedule *schedule = &row->cursor.schedule;
	Time next = cursor_next(&row->cursor);
	g_autofree char *words = schedule_describe(schedule);
	g_autofree char *time = time_format_as(next, schedule->zone, "%FT%T%:z, a %A");
	json_array_append_new(saw,
	    json_sprintf(
	        "%c%s the timer %s: %s", g_ascii_tolower(*verb), verb + 1, name, words));
	g_autoptr(json_t) fields = timer_files_fields(desk, name);
	return g_strdup_printf("%s %s: %s. Next: %s.%s%s%s%s", verb, name, words, time,
	    field_is(fields, "trust", "external")
	        ? " It is stamped as outside content, since you have read some and its text is not the owner's own sentence."
	        : "",
	    timer_is_stub(fields) ? " Its text and time are kept out of git." : "",
	    row->cursor.hold ? " The owner has paused it." : "",
	    rules_quiet_until(desk->config, next)
	        ? " That is in the quiet hours: if the owner must hear then, its text must say to send with high priority."
	        : "");
}

/* The name of a stamped timer may be a stranger's, and must go when the stamp does. */
static bool
keeps_name(const TimerChange *change)
{
	return change->old &&
	    !(change->quoted && field_is(change->old->fields, "trust", "external"));
}

static void
write_timer(
    const Call *call, const char *name, GBytes *before, GBytes *after, Outcome *outcome)
{
	g_autofree char *path = timer_path(name);
	history_write(call->desk, call->owner, path, before, after);
	timers_reread(call->desk, name);
	strings_add(outcome->changed, path);
}

char *
timer_change_apply(
    const TimerChange *change, const Call *call, Outcome *outcome, GError **err)
{
	Desk *desk = call->desk;
	g_autofree char *name =
	    keeps_name(change) ? g_strdup(change->name) : new_name(change, call);
	g_autofree char *path = timer_path(name);
	if (!history_may_write(desk, path, err) ||
	    (change->fields && !take_quota(call, &change->schedule, err)))
		return NULL;
	g_autoptr(GBytes) bytes =
	    change->fields ? timer_change_render(change, call, name) : NULL;
	if (change->old && !keeps_name(change))
		write_timer(call, change->name, change->bytes, NULL, outcome);
	write_timer(
	    call, name, keeps_name(change) ? change->bytes : NULL, bytes, outcome);
	outcome->quoted = change->quoted;
	if (bytes) {
		g_autofree char *text =
		    describe(desk, change->old ? "Replaced" : "Set", name, outcome->saw);
		return g_strconcat(text,
		    schedule_argument(call, "text")
		        ? NULL
		        : " Its text stays; an old time in it does no harm.",
		    NULL);
	}
	json_array_append_new(outcome->saw, json_sprintf("cancelled the timer %s", name));
	return g_strdup_printf("Cancelled %s.", name);
}
