#include "daemon/main/idle_exit.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <glib-unix.h>

#include "base/file.h"
#include "base/layout.h"
#include "daemon/main/mount_poll.h"
#include "daemon/main/parts.h"
#include "daemon/web/monitor.h"
#include "state/sleep_file.h"
#include "sys/alarm.h"

#define TICK_MS 250

/* How long a busy desk may keep its place while others wait. */
#define TIME_SLICE (5 * G_TIME_SPAN_SECOND)

/*
 * How soon a desk is woken to poll for what no watched folder shows. An answer is
 * likeliest just after a run, so it sleeps for a fraction of the time since the last.
 */
#define SHORTEST_SLEEP G_TIME_SPAN_SECOND
#define LONGEST_SLEEP (30 * G_TIME_SPAN_SECOND)
#define SLEEP_DIVISOR 10

typedef struct IdleExit {
	gint64 ready, worked; /* monotonic; 0 until the first tick */
	guint64 cycles;
	bool contended;
	int signals;
	guint tick, listening;
	guint64 fingerprint;
} IdleExit;

void
idle_exit_prepare(Desk *desk)
{
	if (!desk->idle_exit || desk_is_leaving(desk))
		return;
	/* Checkpoint first: no recovery will come soon to redo what a power cut undoes.
	 */
	if (store_log_size(desk->store) && store_may_checkpoint(desk->store))
		store_checkpoint(desk->store);
	else
		desk->idle_exit->fingerprint = mount_poll_catch_up(desk);
}

/* A file that is still in the inbox has a writer, whose close the supervisor may miss. */
static bool
has_unfinished_files(const Desk *desk)
{
	g_autoptr(GPtrArray) names = file_list(desk->root, INBOX_DIR "/new");
	for (guint i = 0; i < names->len; i++)
		if (!file_is_temporary(names->pdata[i]))
			return true;
	return false;
}

static bool
is_listening(const Desk *desk)
{
	for (const Part *const *part = parts; *part; part++)
		if ((*part)->listens && (*part)->listens(desk))
			return true;
	return false;
}

static gint64
count_runs(const json_t *figures)
{
	const json_t *counts = json_object_get(figures, "count");
	return field_int(counts, "runs_clean") + field_int(counts, "runs_tainted");
}

static Time
last_run(const Desk *desk, const json_t *figures)
{
	g_auto(SleepFile) before = sleep_file_read(desk->root);
	return count_runs(before.figures) == count_runs(figures) ? before.ran
	                                                         : desk_now(desk);
}

static Time
next_due(const Desk *desk, Time ran)
{
	Time now = desk_now(desk),
	     due = desk_is_leaving(desk) ? now : wall_clock_next_alarm(desk->clock);
	if (!is_listening(desk) && !has_unfinished_files(desk))
		return due;
	Time poll_time =
	    now + CLAMP((now - ran) / SLEEP_DIVISOR, SHORTEST_SLEEP, LONGEST_SLEEP);
	return due ? MIN(due, poll_time) : poll_time;
}

void
idle_exit_begin(Desk *desk)
{
	if (!desk->idle_exit || desk->phase == PHASE_RESTARTING ||
	    !store_confirm(desk->store))
		return;
	json_t *figures = monitor_figures(desk);
	json_object_del(figures, "threads");
	json_object_del(figures, "timers");
	json_object_del(figures, "dead");
	Time ran = last_run(desk, figures);
	g_auto(SleepFile) sleep_file = { true, next_due(desk, ran), ran,
		desk->idle_exit->fingerprint, figures };
	/*
	 * Without the lease, this write may have replaced a newer holder's file. Then
	 * store_confirm() fails the daemon, and the supervisor wakes the desk.
	 */
	if (sleep_file_leave(&sleep_file, desk->root, &desk->error))
		store_confirm(desk->store);
}

static gboolean
on_tick(void *data)
{
	Desk *desk = data;
	IdleExit *idle_exit = desk->idle_exit;
	gint64 now = g_get_monotonic_time();
	/* The time slice begins at the first tick, or a slow start could use it up. */
	if (!idle_exit->ready)
		idle_exit->ready = idle_exit->worked = now;
	if (idle_exit->cycles != store_cycles(desk->store) || scheduler_part.busy(desk))
		idle_exit->worked = now;
	idle_exit->cycles = store_cycles(desk->store);

	if (now - idle_exit->worked >= desk->idle)
		desk_enter(desk, PHASE_FINISHING);
	/*
	 * Yield only in the midst of runs and events. A desk that yields is due again at
	 * once, so one whose upkeep outlasts a time slice would never sleep. One that
	 * has a job would answer nothing until that ends.
	 */
	if (idle_exit->contended && now - idle_exit->ready >= TIME_SLICE &&
	    !desk->has_jobs && (scheduler_part.busy(desk) || inbox_part.busy(desk)))
		desk_enter(desk, PHASE_YIELDING);
	return G_SOURCE_CONTINUE;
}

static gboolean
on_contended(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	Desk *desk = data;
	desk->idle_exit->contended = true;
	desk_enter(desk, PHASE_FINISHING);
	desk->idle_exit->listening = 0;
	return G_SOURCE_REMOVE;
}

static bool
start(Desk *desk, GError **err)
{
	/* Sync the removal of spool/asleep, or the supervisor may take the desk for
	 * asleep. */
	if (sleep_file_withdraw(desk->root))
		store_sync_dir(desk->store, "spool");
	if (!desk->idle)
		return true;

	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, NAP_SIGNAL);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	int signals = signalfd(-1, &set, SFD_CLOEXEC);
	if (signals < 0)
		return fail_errno(err, "listen for signals");
	desk->idle_exit = g_new(IdleExit, 1);
	*desk->idle_exit = (IdleExit){ .signals = signals,
		.tick = g_timeout_add(TICK_MS, on_tick, desk),
		.listening = g_unix_fd_add(signals, G_IO_IN, on_contended, desk) };
	return true;
}

static void
stop(Desk *desk)
{
	g_autofree IdleExit *idle_exit = g_steal_pointer(&desk->idle_exit);
	if (!idle_exit)
		return;
	g_source_remove(idle_exit->tick);
	g_clear_handle_id(&idle_exit->listening, g_source_remove);
	close(idle_exit->signals);
}

const Part idle_exit_part = { .start = start, .stop = stop };
