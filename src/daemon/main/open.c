#include "daemon/main/open.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/layout.h"
#include "base/mount.h"
#include "daemon/builtins/builtins.h"
#include "daemon/main/config_reload.h"
#include "daemon/main/parts.h"

#define REOPEN_PAUSE (100 * G_TIME_SPAN_MILLISECOND)

static void
on_store_failed(const GError *err, void *data)
{
	Desk *desk = data;
	if (desk->error)
		return;
	int status = error_status(err);
	const char *remedy = status == EX_OSERR ? "with a higher limit on open files"
	    : status == EX_NOPERM               ? "once its owner may write there"
	                                        : "once the disk is sound";
	if (status == EX_DATAERR)
		fail(&desk->error, EX_IOERR, "stopping, since %s", err->message);
	else
		fail(&desk->error, EX_IOERR,
		    "%s; stopping. Nothing that was acknowledged is lost: start again %s",
		    err->message, remedy);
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
reopen_store(Desk *desk, GError **err)
{
	for (bool told = false;; told = true) {
		Store *store = open_store(desk, err);
		if (store || desk->phase >= PHASE_STOPPING ||
		    error_status(*err) != EX_TEMPFAIL)
			return store;
		if (!told)
			report_or_drop("%s; waiting for it to leave", (*err)->message);
		g_clear_error(err);
		g_usleep(REOPEN_PAUSE);
		g_main_context_iteration(NULL, FALSE);
	}
}

bool
desk_open(Desk *desk, bool reopening, GError **err)
{
	desk->parts = parts;
	desk->builtins = builtins;
	desk->root = layout_open(desk->path, err);
	if (desk->root < 0 || !mount_check(desk->path, err) ||
	    !layout_check_spool(desk->root, err) || !layout_make_dirs(desk->root, err))
		return false;
	desk->store = reopening ? reopen_store(desk, err) : open_store(desk, err);
	if (!desk->store || !(desk->watch = watch_new(desk->path, err)))
		return false;
	store_set_home(desk->store, desk->path);
	desk->table = store_table(desk->store);
	desk->http = http_new();

	for (; parts[desk->started]; desk->started++)
		if (parts[desk->started]->start &&
		    !parts[desk->started]->start(desk, err))
			return false;
	config_enforce(desk);
	desk->configured = true;
	desk_resume(desk);
	return true;
}

void
desk_close(Desk *desk)
{
	while (desk->started--)
		if (parts[desk->started]->stop)
			parts[desk->started]->stop(desk);
	g_clear_pointer(&desk->http, http_free);
	g_clear_pointer(&desk->watch, watch_free);
	g_clear_pointer(&desk->store, store_free);
	close_fdp(&desk->root);
	g_free(desk->path);
	g_clear_pointer(&desk->clock, wall_clock_free);
}
