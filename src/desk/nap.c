#include "desk/nap.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <glib-unix.h>

#include "base/file.h"
#include "base/layout.h"
#include "desk/listener/monitor.h"
#include "desk/lookout.h"
#include "desk/parts.h"
#include "desk/wakeup.h"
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

typedef struct Drowse {
	gint64 ready, worked; /* monotonic; 0 until the first tick */
	guint64 cycles;
	bool crowded;
	int signals;
	guint tick, listening;
	guint64 print;
} Drowse;

void
nap_prepare(Desk *desk)
{
	if (!desk->drowse || desk->leaving)
		return;
	/* No recovery will come soon to publish again what a power cut undoes. */
	if (store_log_size(desk->store))
		store_checkpoint(desk->store);
	else
		desk->drowse->print = lookout_catch_up(desk);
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
	g_auto(Wakeup) before = wakeup_read(desk->root);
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
nap_begin(Desk *desk)
{
	if (!desk->drowse || desk->again || !store_confirm(desk->store))
		return;
	json_t *figures = monitor_figures(desk);
	json_object_del(figures, "threads");
	json_object_del(figures, "timers");
	json_object_del(figures, "dead");
	Time ran = last_run(desk, figures);
	g_auto(Wakeup) wakeup = { true, next_due(desk, ran), ran, desk->drowse->print,
		figures };
	/*
	 * If that was too late, it may have replaced a newer word; so fail, and be woken.
	 */
	if (wakeup_leave(&wakeup, desk->root, &desk->error))
		store_confirm(desk->store);
}

static gboolean
on_tick(void *data)
{
	Desk *desk = data;
	Drowse *drowse = desk->drowse;
	gint64 now = g_get_monotonic_time();
	/* A turn that counted a slow start could be over before any work was done. */
	if (!drowse->ready)
		drowse->ready = drowse->worked = now;
	if (drowse->cycles != store_cycles(desk->store) || scheduler_part.busy(desk))
		drowse->worked = now;
	drowse->cycles = store_cycles(desk->store);

	desk->once |= now - drowse->worked >= desk->idle;
	/* Only for runs and events. A desk that yields is due again at once, so one whose
	 * mere tidying outlasts a turn would never get to sleep. */
	if (drowse->crowded && !desk->leaving && now - drowse->ready >= TURN &&
	    (scheduler_part.busy(desk) || inbox_part.busy(desk)))
		desk->once = desk->leaving = desk->yielding = true;
	return G_SOURCE_CONTINUE;
}

static gboolean
on_crowded(G_GNUC_UNUSED int fd, G_GNUC_UNUSED GIOCondition condition, void *data)
{
	Desk *desk = data;
	desk->drowse->crowded = desk->once = true;
	desk->drowse->listening = 0;
	return G_SOURCE_REMOVE;
}

static bool
start(Desk *desk, GError **err)
{
	/* Durable before all else, or a power cut could bring back an old word. */
	if (wakeup_withdraw(desk->root))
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
	desk->drowse = g_new(Drowse, 1);
	*desk->drowse = (Drowse){ .signals = signals,
		.tick = g_timeout_add(TICK_MS, on_tick, desk),
		.listening = g_unix_fd_add(signals, G_IO_IN, on_crowded, desk) };
	return true;
}

static void
stop(Desk *desk)
{
	g_autofree Drowse *drowse = g_steal_pointer(&desk->drowse);
	if (!drowse)
		return;
	g_source_remove(drowse->tick);
	g_clear_handle_id(&drowse->listening, g_source_remove);
	close(drowse->signals);
}

const Part nap_part = { .start = start, .stop = stop };
