#include "daemon/timers/timers.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "daemon/history/history.h"
#include "daemon/timers/checks.h"
#include "daemon/timers/fire.h"
#include "daemon/timers/reload.h"
#include "daemon/timers/watched.h"
#include "state/pause.h"
#include "state/timer_text.h"
#include "sys/alarm.h"
#include "timers/timer.h"

#define BATCH 64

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
	Checks *checks;
} Timers;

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
	g_autoptr(GPtrArray) names = timer_row_names(desk->table, 0);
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

static bool
on_check_result(const char *name, const WhenResult *result, void *data)
{
	Timers *timers = data;
	g_autoptr(TimerRow) timer_row =
	    timer_row_get(timers->desk->table, name, timers->zones);
	return act(timers, timer_row, result);
}

static void
on_check_ended(void *timers)
{
	wake(timers);
}

/* A new URL is looked at now, so that a change before the first slot is not missed. */
static void
start_checks(Timers *timers)
{
	Desk *desk = timers->desk;
	g_autoptr(GPtrArray) due = timer_row_queue(desk->table, QUEUE_CHECK, MAX_CHECKS);
	for (guint i = 0; i < due->len; i++)
		checks_start(timers->checks, due->pdata[i], false);

	g_autoptr(GPtrArray) fresh = watched_new_timers(desk, MAX_CHECKS);
	for (guint i = 0; i < fresh->len; i++) {
		g_autoptr(TimerRow) timer_row = timer_row_in(timers, fresh->pdata[i]);
		if (timer_row->cursor.hold || !cursor_next(&timer_row->cursor)) {
			watched_clear_new(desk, timer_row->name);
			wake(timers);
		} else {
			checks_start(timers->checks, fresh->pdata[i], true);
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
		.checks = checks_new(
		    desk, (CheckHooks){ on_check_result, on_check_ended, timers }),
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
	return desk->timers->eager || checks_are_running(desk->timers->checks);
}

static void
stop(Desk *desk)
{
	Timers *timers = g_steal_pointer(&desk->timers);
	watch_remove(desk->watch, timers);
	checks_free(timers->checks);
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
