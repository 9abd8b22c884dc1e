#include "daemon/timers/timers.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/id.h"
#include "base/text.h"
#include "base/workdir.h"
#include "daemon/history/history.h"
#include "daemon/outbox/send.h"
#include "daemon/timers/fire.h"
#include "daemon/timers/look.h"
#include "daemon/timers/reload.h"
#include "daemon/timers/watched.h"
#include "daemon/timers/when_tool.h"
#include "daemon/tools/folders.h"
#include "daemon/tools/shell_exec.h"
#include "state/pause.h"
#include "state/timer_text.h"
#include "sys/alarm.h"
#include "timers/timer.h"

#define BATCH 64
#define MOST_ERRORS 600 /* bytes of the stderr of a when: */
#define MAX_CHECKS ((size_t)4)
#define CHECK_TIMEOUT G_TIME_SPAN_MINUTE

/* The latest time at which any timer's cursor may have moved. */
#define CLOCK_KEY "timer-clock"

typedef struct Timers {
	Desk *desk;
	Zones *zones;
	Alarm *alarm;
	Time horizon;       /* later slots are not this process's to fire */
	bool eager;         /* the alarm rings at once */
	bool must_scan;     /* of timers/ */
	GPtrArray *listed;  /* entries that a scan found, and that may have changed */
	GPtrArray *touched; /* entries to read in any case */
	GHashTable *checks; /* by the timer's name */
} Timers;

/* A when: that is running, and then the look at a watch:. */
typedef struct {
	Timers *timers;
	char *name;
	json_t *fields;
	bool first_look; /* at new URLs, apart from any slot */
	Time asked;
	PathLock *lock; /* on the common area of work/, which it may write */
	Child *child;
	char *output;
	Look *look;
	Time slot;
	GError *problem; /* why there is no child */
	guint idle;      /* reports that */
} Check;

static void
wake(Timers *timers)
{
	timers->eager = true;
	alarm_set(timers->alarm, desk_now(timers->desk));
}

static TimerRow *
timer_row_in(Timers *timers, const Row *row)
{
	return timer_row_get(
	    timers->desk->table, field_str(row->value, "name"), timers->zones);
}

/*
 * Rewinds the timers if the clock has proved to have been far ahead. It is called
 * before any cursor moves.
 */
static void
check_clock(Timers *timers)
{
	Desk *desk = timers->desk;
	g_autoptr(json_t) row = table_get(desk->table, CLOCK_KEY);
	Time now = desk_now(desk), latest = field_int(row, "latest");
	bool corrected = latest - now > PLAN_CORRECTION;
	if (corrected || now - latest > G_TIME_SPAN_HOUR)
		store_put(
		    desk->store, CLOCK_KEY, json_pack("{sI}", "latest", (json_int_t)now));
	if (!corrected)
		return;
	g_autoptr(GPtrArray) names = timer_row_names(desk->table);
	for (guint i = 0; i < names->len; i++) {
		g_autoptr(TimerRow) timer_row =
		    timer_row_get(desk->table, names->pdata[i], timers->zones);
		if (cursor_rewind(&timer_row->cursor, now))
			timer_files_put(desk, timer_row);
	}
}

static bool
act(Timers *timers, TimerRow *timer_row, const WhenResult *when)
{
	bool fired = timer_fire(timers->desk, timer_row, when);
	/* Reread a timer with no next slot: the agent's is removed, a lost zone reported.
	 */
	if (!cursor_next(&timer_row->cursor))
		g_ptr_array_add(timers->touched, timer_entry(timer_row->name));
	return fired;
}

static void
check_free(void *data)
{
	Check *check = data;
	if (check->child)
		spawn_cancel(check->child);
	g_clear_handle_id(&check->idle, g_source_remove);
	g_clear_error(&check->problem);
	g_clear_pointer(&check->lock, path_lock_free);
	g_clear_pointer(&check->look, look_free);
	g_free(check->name);
	g_free(check->output);
	json_decref(check->fields);
	g_free(check);
}

/* A when: that cannot give an answer must not pass for one that finds nothing. */
static Fate
judge(const Check *check, const SpawnResult *result)
{
	Desk *desk = check->timers->desk;
	g_autofree char *cause = id_key("timer-when/", check->name);
	bool unrunnable = result->status == 126 || result->status == 127;
	bool down = result->status == EX_TEMPFAIL &&
	    when_names_tool(field_str(check->fields, "when"));
	if (result->end == SPAWN_EXITED && !unrunnable && !down) {
		messages_all_clear(desk, cause);
		return result->status ? FATE_UNMET : FATE_NONE;
	}
	/* The command's stderr is outside content, and stays out of the daemon's own
	 * words. */
	g_autofree char *path = timer_path(check->name);
	messages_notice(desk, NULL, cause, "%s: when: %s%s, so the timer did not fire.",
	    path, result->error,
	    unrunnable ? " (no such command in the sandbox)"
	        : down ? " (its source is down)"
	               : "");
	return FATE_WHEN_FAILED;
}

/* Why a when: failed, in its own words or else in ours. */
static char *
errors_of(Desk *desk, const SpawnResult *result)
{
	g_autofree char *text = result->err->len
	    ? text_decode(result->err->str, result->err->len, NULL)
	    : g_strdup(result->end == SPAWN_EXITED ? "" : result->error);
	g_autofree char *redacted = secrets_redact(desk->secrets, text);
	return text_clip(g_strstrip(redacted), MOST_ERRORS, NULL);
}

/* Whether the timer still has the conditions with which the check began. */
static bool
is_current(const Check *check)
{
	static const char *const keys[] = { "when", "watch", "digest" };
	g_autoptr(json_t) fields = timer_files_fields(check->timers->desk, check->name);
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		const json_t *was = json_object_get(check->fields, keys[i]),
		             *is = json_object_get(fields, keys[i]);
		if ((was || is) && !json_equal(was, is))
			return false;
	}
	return fields != NULL;
}

/* Returns whether the timer fired. */
static bool
conclude(Check *check, const WhenResult *result)
{
	Timers *timers = check->timers;
	g_autoptr(TimerRow) timer_row =
	    timer_row_get(timers->desk->table, check->name, timers->zones);
	return act(timers, timer_row, result);
}

static void
end_check(Check *check)
{
	Timers *timers = check->timers;
	g_hash_table_remove(timers->checks, check->name);
	wake(timers);
}

static void
on_looked(const Findings *findings, void *data)
{
	Check *check = data;
	if (is_current(check)) {
		g_autofree char *output = g_strconcat(check->output ?: "",
		    check->output ? "\n\n" : "", findings->news, NULL);
		g_autofree char *errors = findings->errors
		    ? text_clip(findings->errors, MOST_ERRORS, NULL)
		    : NULL;
		Fate obstacle = findings->news ? FATE_NONE
		    : errors                   ? FATE_UNREACHABLE
		                               : FATE_UNCHANGED;
		bool fired = !check->first_look &&
		    conclude(check,
		        &(WhenResult){
		            check->asked, obstacle, output, 0, errors, findings->links });
		look_commit(check->look, fired);
		watched_clear_new(check->timers->desk, check->name);
	}
	end_check(check);
}

static void
start_look(Check *check)
{
	check->look = look_start(check->timers->desk, check->name, check->fields,
	    check->first_look, on_looked, check);
}

static void
on_checked(const SpawnResult *result, void *data)
{
	Check *check = data;
	Desk *desk = check->timers->desk;
	check->child = NULL;
	if (is_current(check)) {
		g_autofree char *output =
		    text_decode(result->out->str, result->out->len, NULL);
		g_autofree char *errors = errors_of(desk, result);
		g_autoptr(json_t) whole = timer_text_unseal(desk->table, check->fields);
		check->output = text_is_blank(output) ? NULL : g_steal_pointer(&output);
		Fate obstacle = judge(check, result);
		if (!obstacle && json_object_get(whole, "watch")) {
			g_clear_pointer(&check->lock, path_lock_free);
			start_look(check);
			return;
		}
		conclude(check,
		    &(WhenResult){ check->asked, obstacle, check->output, result->status,
		        errors, NULL });
	}
	end_check(check);
}

static void
on_not_started(void *data)
{
	Check *check = data;
	check->idle = 0;
	g_autoptr(GString) none = g_string_new(NULL);
	on_checked(
	    &(SpawnResult){ SPAWN_NOT_STARTED, -1, check->problem->message, none, none },
	    check);
}

static void
run_check(void *data)
{
	Check *check = data;
	Desk *desk = check->timers->desk;
	const char *command = field_str(check->fields, "when");
	if (!when_names_tool(command)) {
		check->child =
		    shell_start(desk, command, CHECK_TIMEOUT, on_checked, check);
		return;
	}
	g_autofree char *key =
	    g_strdup_printf("timer:%s@%" G_GINT64_FORMAT, check->name, check->slot);
	check->child =
	    when_tool_start(desk, command, key, on_checked, check, &check->problem);
	if (!check->child)
		check->idle = g_idle_add_once(on_not_started, check);
}

static void
start_check(Timers *timers, const Row *queued, bool first_look)
{
	const char *name = field_str(queued->value, "name");
	Desk *desk = timers->desk;
	if (g_hash_table_size(timers->checks) == MAX_CHECKS ||
	    g_hash_table_contains(timers->checks, name))
		return;
	Check *check = g_new(Check, 1);
	*check = (Check){ .timers = timers,
		.name = g_strdup(name),
		.fields = timer_files_fields(desk, name),
		.asked = desk_now(desk),
		.slot = field_int(queued->value, "time"),
		.first_look = first_look };
	g_hash_table_insert(timers->checks, check->name, check);
	if (first_look || !field_str(check->fields, "when")) {
		start_look(check);
		return;
	}
	g_autofree char *work = workdir_root(desk->path);
	check->lock = path_lock_new(folders_locks(desk), NULL);
	path_lock_add(check->lock, PATH_WRITE_COMMON, work);
	path_lock_acquire(check->lock, run_check, check);
}

/* A new URL is looked at now, so that a change before the first slot is not missed. */
static void
start_checks(Timers *timers)
{
	Desk *desk = timers->desk;
	g_autoptr(GPtrArray) due = timer_row_queue(desk->table, QUEUE_CHECK, MAX_CHECKS);
	for (guint i = 0; i < due->len; i++)
		start_check(timers, due->pdata[i], false);

	g_autoptr(GPtrArray) fresh = watched_new_timers(desk, MAX_CHECKS);
	for (guint i = 0; i < fresh->len; i++) {
		g_autoptr(TimerRow) timer_row = timer_row_in(timers, fresh->pdata[i]);
		if (timer_row->cursor.hold || !cursor_next(&timer_row->cursor)) {
			watched_clear_new(desk, timer_row->name);
			wake(timers);
		} else {
			start_check(timers, fresh->pdata[i], true);
		}
	}
}

static bool
has_files_to_read(const Timers *timers)
{
	return (timers->must_scan || timers->listed->len || timers->touched->len) &&
	    !history_is_frozen(timers->desk);
}

static void
read_files(Timers *timers)
{
	Desk *desk = timers->desk;
	if (timers->must_scan) {
		timers->must_scan = false;
		g_ptr_array_unref(timers->listed);
		timers->listed = timer_files_entries(desk);
	}
	for (int i = 0; i < BATCH && timers->listed->len + timers->touched->len; i++) {
		GPtrArray *from = timers->touched->len ? timers->touched : timers->listed;
		g_autofree char *entry = g_ptr_array_steal_index(from, from->len - 1);
		if (from == timers->touched || !timer_files_is_current(desk, entry))
			timer_files_read(desk, entry);
	}
}

/* The time of a queue's first timer, unless it is past until. timer_row may be NULL. */
static Time
first_in(Timers *timers, Queue queue, Time until, TimerRow **timer_row)
{
	g_autoptr(GPtrArray) rows = timer_row_queue(timers->desk->table, queue, 1);
	const Row *row = rows->len ? rows->pdata[0] : NULL;
	Time time = row ? field_int(row->value, "time") : 0;
	if (!time || time > until)
		return 0;
	if (timer_row)
		*timer_row = timer_row_in(timers, row);
	return time;
}

static void
forget(Desk *desk, const TimerRow *timer_row)
{
	timer_text_forget(desk->store, timer_row->name);
	watched_keep_only(desk, timer_row->name, NULL);
	timer_row_forget(desk->store, timer_row);
}

static void
fire_due(Timers *timers)
{
	Time now = MIN(desk_now(timers->desk), timers->horizon);
	for (int i = 0; i < BATCH; i++) {
		g_autoptr(TimerRow) timer_row = NULL;
		if (first_in(timers, QUEUE_DUE, now, &timer_row))
			act(timers, timer_row, NULL);
		else if (first_in(timers, QUEUE_GONE, now, &timer_row))
			forget(timers->desk, timer_row);
		else
			break;
	}
}

/* No timer fires until the files are read: it may have been changed or removed. */
static void
on_alarm(void *data)
{
	Timers *timers = data;
	Desk *desk = timers->desk;
	watch_drain(desk->watch);
	timers->eager = false;
	check_clock(timers);
	if (has_files_to_read(timers))
		read_files(timers);

	/* `run --once` keeps the desk while it has jobs, so no other process can fire. */
	if (desk->has_jobs)
		timers->horizon = MAX(timers->horizon, desk_now(desk));
	Time next = 0;
	if (!has_files_to_read(timers) && !desk_is_paused(desk, NULL)) {
		fire_due(timers);
		start_checks(timers);
		next = first_in(timers, QUEUE_DUE,
		    desk->has_jobs ? G_MAXINT64 : timers->horizon, NULL);
	}
	if (timers->eager || has_files_to_read(timers) ||
	    (next && next <= desk_now(desk)))
		wake(timers);
	else
		alarm_set(timers->alarm, next);
}

/* A link is whole when it appears. Any other new file is read once it is closed. */
static bool
is_being_written(Desk *desk, const char *path, guint32 mask)
{
	struct stat status;
	return mask & IN_CREATE &&
	    fstatat(desk->root, path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISREG(status.st_mode) && status.st_nlink == 1;
}

static void
on_change(const char *path, guint32 mask, void *data)
{
	Timers *timers = data;
	if (!path)
		timers->must_scan = true;
	else if (!is_being_written(timers->desk, path, mask))
		g_ptr_array_add(timers->touched, g_path_get_basename(path));
	wake(timers);
}

static void
thread_ended(Desk *desk, const char *thread, State state)
{
	g_autoptr(json_t) postponed = timer_row_close(desk->store, thread,
	    state == STATE_COMPLETED ? FATE_RAN : fate_from_name(state_name(state)));
	for (size_t i = 0; i < json_array_size(postponed); i++) {
		g_autoptr(TimerRow) timer_row = timer_row_get(desk->table,
		    json_string_value(json_array_get(postponed, i)), timers_zones(desk));
		if (timer_row->extra != EXTRA_POSTPONED)
			continue;
		timer_row->extra = state == STATE_CANCELLED ? EXTRA_NONE : EXTRA_LATE;
		timer_files_put(desk, timer_row);
		wake(desk->timers);
	}
}

void
timers_run_now(Desk *desk, const char *name)
{
	timers_reread(desk, name);
	if (!timer_row_has(desk->table, name))
		return;
	g_autoptr(TimerRow) timer_row =
	    timer_row_get(desk->table, name, timers_zones(desk));
	timer_row->extra = EXTRA_BY_COMMAND;
	timer_row->extra_slot = MIN(desk_now(desk), desk->timers->horizon);
	timer_files_put(desk, timer_row);
}

void
timers_reread(Desk *desk, const char *name)
{
	g_autofree char *entry = timer_entry(name);
	timer_files_read(desk, entry);
	wake(desk->timers);
}

Zones *
timers_zones(Desk *desk)
{
	return desk->timers->zones;
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	Timers *timers = desk->timers = g_new(Timers, 1);
	*timers = (Timers){
		.desk = desk,
		.zones = zones_new(desk->config->zone),
		.alarm = alarm_new(desk->clock, on_alarm, timers),
		.horizon = desk_is_finishing(desk) ? desk_now(desk) : G_MAXINT64,
		.listed = g_ptr_array_new_with_free_func(g_free),
		.touched = g_ptr_array_new_with_free_func(g_free),
		.checks =
		    g_hash_table_new_full(g_str_hash, g_str_equal, NULL, check_free),
	};
	watch_add(desk->watch, TIMERS_DIR, false, on_change, timers);
	return true;
}

static void
configure(Desk *desk)
{
	Timers *timers = desk->timers;
	g_clear_pointer(&timers->zones, zones_free);
	timers->zones = zones_new(desk->config->zone);
	timers->must_scan = true;
	wake(timers);
}

static void
resume(Desk *desk)
{
	Timers *timers = desk->timers;
	g_autoptr(GPtrArray) rows = timer_row_queue(desk->table, QUEUE_PAUSED, 0);
	for (guint i = 0; i < rows->len; i++) {
		g_autoptr(TimerRow) timer_row = timer_row_in(timers, rows->pdata[i]);
		if (!pause_is_set(desk->table, PAUSE_TIMER, timer_row->name)) {
			timer_files_hold(desk, timer_row);
			timer_files_put(desk, timer_row);
		}
	}
	timers->must_scan = true;
	wake(timers);
}

static bool
busy(Desk *desk)
{
	return desk->timers->eager || g_hash_table_size(desk->timers->checks);
}

static void
stop(Desk *desk)
{
	Timers *timers = g_steal_pointer(&desk->timers);
	watch_remove(desk->watch, timers);
	g_hash_table_unref(timers->checks);
	g_ptr_array_unref(timers->listed);
	g_ptr_array_unref(timers->touched);
	g_clear_pointer(&timers->zones, zones_free);
	alarm_free(timers->alarm);
	g_free(timers);
}

const Part timers_part = {
	.start = start,
	.configure = configure,
	.resume = resume,
	.busy = busy,
	.stop = stop,
	.thread_ended = thread_ended,
};
