#include "fleet/fleet.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mount.h"
#include "fleet/desk_scan.h"
#include "fleet/tenant.h"

const char *const desk_state_names[DESK_STATE_COUNT] = { "asleep", "waiting", "working",
	"elsewhere", "failing", "vacant" };

/* Allows names such as 4913 or sedXXXXXX: editors use them, but so may customers. */
bool
fleet_may_name_desk(const char *name)
{
	return !strchr(name, '/') && !(file_is_temporary(name) && strpbrk(name, ".~#"));
}

int
fleet_open_desk(int dir, const char *name)
{
	if (fleet_may_name_desk(name))
		return file_open_beneath(dir, name, O_PATH | O_DIRECTORY);
	errno = ENOENT;
	return -1;
}

Worker *
fleet_worker(const Fleet *fleet, WorkerPlan plan, GError **err)
{
	autoclose int root = fleet_open_desk(fleet->dir, plan.name);
	if (root < 0) {
		fail(err, EX_NOINPUT, "no such desk");
		return NULL;
	}
	plan.dir = fleet->options.dir;
	plan.root = root;
	plan.passed = fleet->options.passed;
	return worker_start(&plan, err);
}

/* Looks at one desk at a time, so that many timers due at once do not stall the loop. */
static void
on_alarm(void *data)
{
	Fleet *fleet = data;
	if (g_sequence_is_empty(fleet->schedule))
		return;
	Tenant *first = g_sequence_get(g_sequence_get_begin_iter(fleet->schedule));
	alarm_set(fleet->alarm, first->due);
	if (first->due > g_get_real_time())
		return;
	tenant_look_at(first, 0);
	tenant_look(first);
}

static void
on_desk_changed(DeskWatch *watch)
{
	tenant_notify((Tenant *)watch);
}

static void
on_lost(void *fleet)
{
	desk_scan_run(((Fleet *)fleet)->desk_scan);
}

static void
on_listed(const char *name, guint32 mask, void *data)
{
	Fleet *fleet = data;
	Tenant *tenant = tenant_get(fleet, name);
	if (!tenant)
		return;
	if (mask & (IN_MOVE | IN_DELETE))
		watches_close(fleet->watches, &tenant->watch);
	/* Stop the worker of a renamed desk, since it uses the old path. */
	if (mask & IN_MOVED_FROM && tenant->worker)
		worker_signal(tenant->worker, SIGTERM);
	/* A desk made in place gets a moment to be finished; one moved in is whole. */
	if (tenant->state != DESK_STATE_WAITING && !tenant->worker)
		tenant_look_at(tenant,
		    g_get_real_time() + (mask & IN_MOVE ? 0 : G_TIME_SPAN_SECOND));
}

/* Only we may write the folder, or a desk could be swapped between two steps. */
static bool
open_dir(Fleet *fleet, GError **err)
{
	const char *path = fleet->options.dir;
	struct stat status;
	fleet->dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fleet->dir < 0 || fstat(fleet->dir, &status) < 0)
		return fail_errno(err, "open %s", path);
	if (status.st_uid != geteuid() || status.st_mode & (S_IWGRP | S_IWOTH))
		return fail(err, EX_NOPERM,
		    "%s must belong to the user who serves it, and only they may write it",
		    path);
	return mount_check(path, err);
}

Fleet *
fleet_new(const FleetOptions *options, GError **err)
{
	g_autoptr(Fleet) fleet = g_new0(Fleet, 1);
	fleet->options = *options;
	fleet->tenants =
	    g_hash_table_new_full(g_str_hash, g_str_equal, NULL, tenant_free);
	fleet->schedule = g_sequence_new(NULL);
	fleet->queue = worker_queue_new(options->workers, tenant_take_turn);
	fleet->clock = wall_clock_new();
	fleet->alarm = alarm_new(fleet->clock, on_alarm, fleet);
	if (!open_dir(fleet, err) || !(fleet->cluster = cluster_join(fleet->dir, err)))
		return NULL;
	fleet->watches = watches_new(options->dir,
	    (WatchCallbacks){ on_desk_changed, on_listed, on_lost, fleet }, err);
	if (!fleet->watches)
		return NULL;
	fleet->desk_scan = desk_scan_new(fleet);
	return g_steal_pointer(&fleet);
}

void
fleet_free(Fleet *fleet)
{
	g_clear_pointer(&fleet->desk_scan, desk_scan_free);
	worker_queue_free(fleet->queue);
	g_hash_table_unref(fleet->tenants);
	g_sequence_free(fleet->schedule);
	g_clear_pointer(&fleet->watches, watches_free);
	g_clear_pointer(&fleet->cluster, cluster_leave);
	alarm_free(fleet->alarm);
	wall_clock_free(fleet->clock);
	close_fdp(&fleet->dir);
	g_free(fleet);
}

void
fleet_stop(Fleet *fleet)
{
	worker_queue_close(fleet->queue, fleet->stopping ? SIGKILL : SIGTERM);
	fleet->stopping = true;
}

bool
fleet_has_stopped(const Fleet *fleet)
{
	return fleet->stopping && !worker_queue_running(fleet->queue);
}

Census
fleet_census(const Fleet *fleet)
{
	Census census = { .starts = fleet->starts, .failures = fleet->failures };
	GHashTableIter each;
	g_hash_table_iter_init(&each, fleet->tenants);
	for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
		const Tenant *tenant = value;
		census.desks[tenant->state]++;
		census.unwatched += tenant->unwatched;
		figures_add(&census.figures, &tenant->figures);
	}
	return census;
}
