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
#define TURN (5 * G_TIME_SPAN_SECOND)

/*
 * How soon a desk is woken for what comes through no door. An answer is likeliest just
 * after a run, so it sleeps for only a part of the time since the last.
 */
#define SHORTEST_ROUND G_TIME_SPAN_SECOND
#define LONGEST_ROUND (30 * G_TIME_SPAN_SECOND)
#define PART_ASLEEP 10

typedef struct IdleExit {
	gint64 ready, worked; /* monotonic; 0 until the first tick */
	guint64 cycles;
	bool crowded;
	int signals;
	guint tick, listening;
	guint64 print;
} IdleExit;

void
idle_exit_prepare(Desk *desk)
{
	if (!desk->idle_exit || desk->leaving)
		return;
	/* No recovery will come soon to publish again what a power cut undoes. */
	if (store_log_size(desk->store))
		store_checkpoint(desk->store);
	else
		desk->idle_exit->print = mount_poll_catch_up(desk);
}

/* A file that is still in the inbox has a writer, whose closing it may go unheard. */
static bool
has_leftovers(const Desk *desk)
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
	Time now = desk_now(desk), due = desk->leaving ? now : alarm_earliest();
	if (!is_listening(desk) && !has_leftovers(desk))
		return due;
	Time round =
	    now + CLAMP((now - ran) / PART_ASLEEP, SHORTEST_ROUND, LONGEST_ROUND);
	return due ? MIN(due, round) : round;
}

void
idle_exit_begin(Desk *desk)
{
	if (!desk->idle_exit || desk->again || !store_confirm(desk->store))
		return;
	json_t *figures = monitor_figures(desk);
	json_object_del(figures, "threads");
	json_object_del(figures, "timers");
	json_object_del(figures, "dead");
	Time ran = last_run(desk, figures);
	g_auto(SleepFile) wakeup = { true, next_due(desk, ran), ran,
		desk->idle_exit->print, figures };
	/*
	 * If that was too late, it may have replaced a newer word; so fail, and be woken.
	 */
	if (sleep_file_leave(&wakeup, desk->root, &desk->error))
		store_confirm(desk->store);
}

static gboolean
on_tick(void *data)
{
	Desk *desk = data;
	IdleExit *idle_exit = desk->idle_exit;
	gint64 now = g_get_monotonic_time();
	/* A turn that counted a slow start could be over before any work was done. */
	if (!idle_exit->ready)
		idle_exit->ready = idle_exit->worked = now;
	if (idle_exit->cycles != store_cycles(desk->store) || scheduler_part.busy(desk))
		idle_exit->worked = now;
	idle_exit->cycles = store_cycles(desk->store);

	desk->once |= now - idle_exit->worked >= desk->idle;
	/* Only for runs and events. A desk that yields is due again at once, so one whose
	 * mere tidying outlasts a turn would never get to sleep. */
	if (idle_exit->crowded && !desk->leaving && now - idle_exit->ready >= TURN &&
	    (scheduler_part.busy(desk) || inbox_part.busy(desk)))
		desk->once = desk->leaving = desk->yielding = true;
	return G_SOURCE_CONTINUE;
}

static gboolean
on_crowded(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	Desk *desk = data;
	desk->idle_exit->crowded = desk->once = true;
	desk->idle_exit->listening = 0;
	return G_SOURCE_REMOVE;
}

static bool
start(Desk *desk, GError **err)
{
	/* Durable before all else, or a power cut could bring back an old word. */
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
		.listening = g_unix_fd_add(signals, G_IO_IN, on_crowded, desk) };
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
