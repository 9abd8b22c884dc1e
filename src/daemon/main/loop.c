#include "daemon/main/loop.h"

#include <signal.h>
#include <unistd.h>

#include <glib-unix.h>

#include "base/file.h"
#include "base/layout.h"
#include "daemon/events/events.h"
#include "daemon/main/idle_exit.h"
#include "daemon/main/open.h"
#include "daemon/run/scheduler.h"
#include "state/intent_row.h"
#include "sys/fd_limit.h"
#include "sys/service.h"
#include "sys/shrink.h"

/* How long a tool that is running may hold up an exit. */
#define GRACE_MS 10000

/* Debounce: after this long without work, the log and the heap are trimmed. */
#define QUIET_MS 1000

/* A log shorter than this is replayed in a millisecond, so it may stay. */
#define SMALL_LOG (128 * KIB)

typedef struct {
	Desk desk;
	guint terminate, interrupt, watchdog, grace, quiet;
	bool worked; /* since the quiet timer last fired */
} Daemon;

static gboolean
on_grace_over(void *data)
{
	Daemon *daemon = data;
	/* A restart waits on: it is no reason to leave a call's outcome unknown. */
	if (daemon->desk.phase == PHASE_STOPPING)
		desk_enter(&daemon->desk, PHASE_STOPPED);
	return G_SOURCE_CONTINUE;
}

/* A second signal cuts the grace period short. */
static gboolean
on_signal(void *data)
{
	Daemon *daemon = data;
	Desk *desk = &daemon->desk;
	desk_enter(desk, desk->phase < PHASE_STOPPING ? PHASE_STOPPING : PHASE_STOPPED);
	return G_SOURCE_CONTINUE;
}

static void
checkpoint_if_large(Desk *desk)
{
	if (!store_is_busy(desk->store) && store_log_size(desk->store) > SMALL_LOG)
		store_checkpoint(desk->store);
}

static gboolean
on_quiet(void *data)
{
	Daemon *daemon = data;
	if (daemon->worked || store_is_busy(daemon->desk.store)) {
		daemon->worked = false;
		return G_SOURCE_CONTINUE;
	}
	checkpoint_if_large(&daemon->desk);
	events_sweep(&daemon->desk);
	shrink_heap();
	daemon->quiet = 0;
	return G_SOURCE_REMOVE;
}

/*
 * A restart waits for running tools and jobs, and starts nothing meanwhile, so it is put
 * off until there is none. An intent at rest is one that a crash has left.
 */
static bool
may_restart(Desk *desk)
{
	return !desk->has_jobs &&
	    (!intent_row_count(desk->table) || desk_is_at_rest(desk));
}

static bool
is_done(Daemon *daemon)
{
	Desk *desk = &daemon->desk;
	if (desk->restart_wanted && may_restart(desk))
		desk_enter(desk, PHASE_RESTARTING);
	if (desk->phase >= PHASE_RESTARTING && !daemon->grace) {
		daemon->grace = g_timeout_add(GRACE_MS, on_grace_over, daemon);
		scheduler_interrupt(desk);
	}
	if (desk->error || desk->phase == PHASE_STOPPED)
		return true;
	if (!desk_is_finishing(desk) || !desk_is_at_rest(desk))
		return false;
	idle_exit_prepare(desk);
	watch_drain(desk->watch);
	return desk_is_at_rest(desk);
}

static void
loop(Daemon *daemon)
{
	Desk *desk = &daemon->desk;
	while (!is_done(daemon)) {
		daemon->worked |= store_is_busy(desk->store);
		if (daemon->worked && !daemon->quiet)
			daemon->quiet = g_timeout_add(QUIET_MS, on_quiet, daemon);
		g_main_context_iteration(NULL, TRUE);
	}
	if (!desk->error) {
		checkpoint_if_large(desk);
		events_sweep(desk);
		idle_exit_begin(desk);
	}
}

static void
remove_sources(Daemon *daemon)
{
	g_source_remove(daemon->terminate);
	g_source_remove(daemon->interrupt);
	g_clear_handle_id(&daemon->watchdog, g_source_remove);
	g_clear_handle_id(&daemon->grace, g_source_remove);
	g_clear_handle_id(&daemon->quiet, g_source_remove);
}

bool
desk_run(const char *path, bool once, GTimeSpan idle, GError **err)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGIO, SIG_IGN);
	shrink_prepare();
	fd_limit_raise();
	for (bool reopening = false;; reopening = !once && !idle) {
		Daemon daemon = { .desk = { .path = g_strdup(path),
			              .clock = wall_clock_new(),
			              .phase = once ? PHASE_FINISHING : PHASE_RUNNING,
			              .idle = idle } };
		Desk *desk = &daemon.desk;
		daemon.terminate = g_unix_signal_add(SIGTERM, on_signal, &daemon);
		daemon.interrupt = g_unix_signal_add(SIGINT, on_signal, &daemon);
		if (desk_open(desk, reopening, &desk->error)) {
			if (!once && !idle)
				report_or_drop("watching %s/" INBOX_DIR "/new", path);
			daemon.watchdog = once ? 0 : service_ready();
			loop(&daemon);
		}
		desk_close(desk);
		remove_sources(&daemon);
		if (desk->error) {
			g_propagate_error(err, desk->error);
			return false;
		}
		if (desk->phase != PHASE_RESTARTING)
			return true;
	}
}
