#include "daemon/main/loop.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <unistd.h>

#include <glib-unix.h>

#include "base/file.h"
#include "base/layout.h"
#include "base/mount.h"
#include "daemon/builtins/builtins.h"
#include "daemon/events/events.h"
#include "daemon/main/config_reload.h"
#include "daemon/main/idle_exit.h"
#include "daemon/main/parts.h"
#include "daemon/run/scheduler.h"
#include "sys/service.h"
#include "sys/shrink.h"

/* How long a tool that is running may hold up an exit. */
#define GRACE_MS 10000

/* Debounce: after this long without work, the log and the heap are trimmed. */
#define QUIET_MS 1000

#define REOPEN_PAUSE (100 * G_TIME_SPAN_MILLISECOND)

/* A log shorter than this is replayed in a millisecond, so it may stay. */
#define SMALL_LOG (128 * KIB)

typedef struct {
	Desk desk;
	size_t started; /* parts */
	guint terminate, interrupt, watchdog, grace, quiet;
	bool reopening; /* after PHASE_RESTARTING */
	bool worked;    /* since the quiet timer last fired */
} Daemon;

static void
on_store_failed(const GError *err, void *data)
{
	Desk *desk = data;
	if (!desk->error)
		fail(&desk->error, EX_IOERR,
		    "%s; stopping. Nothing that was acknowledged is lost: start again once the disk is sound",
		    err->message);
}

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

static bool
is_done(Daemon *daemon)
{
	Desk *desk = &daemon->desk;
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

/* A command that needs a still desk holds this lock; see cli/quiesce.h. */
static Store *
open_store(Desk *desk, GError **err)
{
	autoclose int lock = openat(desk->root, FORMAT_FILE, O_RDONLY | O_CLOEXEC);
	if (lock >= 0)
		flock(lock, LOCK_SH);
	return store_open(desk->root, &real_disk, on_store_failed, desk, err);
}

/* Waits for the lease, since a `run --once` may take it while the daemon restarts. */
static Store *
reopen_store(Daemon *daemon, GError **err)
{
	for (bool told = false;; told = true) {
		Store *store = open_store(&daemon->desk, err);
		if (store || daemon->desk.phase >= PHASE_STOPPING ||
		    error_status(*err) != EX_TEMPFAIL)
			return store;
		if (!told)
			report("%s; waiting for it to leave", (*err)->message);
		g_clear_error(err);
		g_usleep(REOPEN_PAUSE);
		g_main_context_iteration(NULL, FALSE);
	}
}

static bool
open_desk(Daemon *daemon, GError **err)
{
	Desk *desk = &daemon->desk;
	desk->root = layout_open(desk->path, err);
	if (desk->root < 0 || !mount_check(desk->path, err) ||
	    !layout_make_dirs(desk->root, err))
		return false;
	desk->store =
	    daemon->reopening ? reopen_store(daemon, err) : open_store(desk, err);
	if (!desk->store || !(desk->watch = watch_new(desk->path, err)))
		return false;
	desk->table = store_table(desk->store);
	desk->http = http_new();

	for (; parts[daemon->started]; daemon->started++)
		if (parts[daemon->started]->start &&
		    !parts[daemon->started]->start(desk, err))
			return false;
	config_enforce(desk);
	desk_resume(desk);
	return true;
}

static void
close_desk(Daemon *daemon)
{
	Desk *desk = &daemon->desk;
	while (daemon->started--)
		if (parts[daemon->started]->stop)
			parts[daemon->started]->stop(desk);
	g_clear_pointer(&desk->http, http_free);
	g_clear_pointer(&desk->watch, watch_free);
	g_clear_pointer(&desk->store, store_free);
	close_fdp(&desk->root);
	g_free(desk->path);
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
	for (bool reopening = false;; reopening = !once && !idle) {
		Daemon daemon = { .reopening = reopening,
			.desk = { .path = g_strdup(path),
			    .root = -1,
			    .parts = parts,
			    .builtins = builtins,
			    .phase = once ? PHASE_FINISHING : PHASE_RUNNING,
			    .idle = idle } };
		Desk *desk = &daemon.desk;
		daemon.terminate = g_unix_signal_add(SIGTERM, on_signal, &daemon);
		daemon.interrupt = g_unix_signal_add(SIGINT, on_signal, &daemon);
		if (open_desk(&daemon, &desk->error)) {
			if (!once && !idle)
				report("watching %s/" INBOX_DIR "/new", path);
			daemon.watchdog = once ? 0 : service_ready();
			loop(&daemon);
		}
		close_desk(&daemon);
		if (desk->error) {
			g_propagate_error(err, desk->error);
			return false;
		}
		if (desk->phase != PHASE_RESTARTING)
			return true;
	}
}
