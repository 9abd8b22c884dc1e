#include "fleet/tenant.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/layout.h"
#include "state/sleep_file.h"
#include "store/store.h"

/* How soon to look again at a lease that is another's, or at a desk in the making. */
#define SOON G_TIME_SPAN_SECOND

/* How soon to look again at a desk that cannot be watched, or reached. */
#define LATER (10 * G_TIME_SPAN_SECOND)

/* How long a folder that is no desk may lie unchanged, and still be in the making. */
#define CREATION_TIME G_TIME_SPAN_MINUTE

#define FIRST_RETRY G_TIME_SPAN_SECOND
#define LAST_RETRY (10 * G_TIME_SPAN_MINUTE)

Tenant *
tenant_get(Fleet *fleet, const char *name)
{
	Tenant *tenant = g_hash_table_lookup(fleet->tenants, name);
	if (tenant || !fleet_may_name_desk(name))
		return tenant;
	tenant = g_malloc(sizeof *tenant + strlen(name) + 1);
	*tenant = (Tenant){ .fleet = fleet, .state = DESK_STATE_VACANT };
	memcpy(tenant->name, name, strlen(name) + 1);
	g_hash_table_insert(fleet->tenants, tenant->name, tenant);
	return tenant;
}

void
tenant_free(void *data)
{
	Tenant *tenant = data;
	watches_close(tenant->fleet->watches, &tenant->watch);
	g_clear_pointer(&tenant->entry, g_sequence_remove);
	g_clear_pointer(&tenant->worker, worker_free);
	g_free(tenant);
}

static int
by_due(const void *a, const void *b, G_GNUC_UNUSED void *data)
{
	const Tenant *x = a, *y = b;
	return (x->due > y->due) - (x->due < y->due);
}

void
tenant_look_at(Tenant *tenant, Time when)
{
	g_clear_pointer(&tenant->entry, g_sequence_remove);
	tenant->due = when;
	if (when)
		tenant->entry = g_sequence_insert_sorted(
		    tenant->fleet->schedule, tenant, by_due, NULL);
	alarm_set_by(tenant->fleet->alarm, when);
}

static void
release(Tenant *tenant)
{
	if (tenant->taken)
		cluster_release(tenant->fleet->cluster, tenant->name);
	tenant->taken = false;
}

static void
set_state(Tenant *tenant, DeskState state, Time due)
{
	Time latest = g_get_real_time() + LATER;
	tenant->state = state;
	tenant->stranded &= tenant->taken;
	tenant_look_at(
	    tenant, tenant->unwatched && (!due || due > latest) ? latest : due);
}

static void
watch_desk(Tenant *tenant, int root)
{
	Fleet *fleet = tenant->fleet;
	tenant->unwatched = !watches_open(fleet->watches, &tenant->watch, root);
	if (tenant->unwatched && !fleet->lacked_watches)
		report_or_drop("cannot watch every desk, so some are polled; raise "
		               "fs.inotify.max_user_watches");
	fleet->lacked_watches |= tenant->unwatched;
}

static void
fail_and_retry(Tenant *tenant, const char *why)
{
	GTimeSpan pause = backoff(++tenant->failures, FIRST_RETRY, LAST_RETRY);
	g_autofree char *span = duration_format(MAX(pause, FIRST_RETRY));
	report_or_drop(
	    "%s: %s; trying again in %s, or when it changes", tenant->name, why, span);
	tenant->fleet->failures++;
	autoclose int root = fleet_open_desk(tenant->fleet->dir, tenant->name);
	watch_desk(tenant, root);
	set_state(tenant, DESK_STATE_FAILING, g_get_real_time() + pause);
}

static void
on_worker_done(int status, void *data)
{
	Tenant *tenant = data;
	Fleet *fleet = tenant->fleet;
	/* Drain while it counts as working, so its own writes do not wake the desk. */
	watches_drain(fleet->watches);
	worker_queue_finish(fleet->queue, tenant->worker);
	g_clear_pointer(&tenant->worker, worker_free);
	if (fleet->stopping)
		return;

	if (status == EX_TEMPFAIL) {
		set_state(tenant, DESK_STATE_ELSEWHERE, g_get_real_time() + SOON);
	} else if (status) {
		g_autofree char *why =
		    g_strdup_printf("its worker ended with %d", status);
		fail_and_retry(tenant, why);
	} else {
		tenant->failures = 0;
		tenant->state = DESK_STATE_ASLEEP;
		tenant_look(tenant);
	}
}

static void
start_worker(Tenant *tenant)
{
	Fleet *fleet = tenant->fleet;
	g_autoptr(GError) err = NULL;
	tenant->stranded = false;
	tenant->worker = fleet_worker(fleet,
	    (WorkerPlan){ .name = tenant->name,
	        .args = (const char *[]){ "run", "--idle", fleet->options.idle, NULL },
	        .io = -1,
	        .done = on_worker_done,
	        .data = tenant },
	    &err);
	if (!tenant->worker) {
		fail_and_retry(tenant, err->message);
		return;
	}
	fleet->starts++;
	tenant->state = DESK_STATE_WORKING;
	worker_queue_start(fleet->queue, tenant->worker);
}

static bool
is_due(int root)
{
	g_auto(SleepFile) sleep_file = sleep_file_read(root);
	return sleep_file_is_due(&sleep_file, root, g_get_real_time());
}

void
tenant_take_turn(void *data)
{
	Tenant *tenant = data;
	Fleet *fleet = tenant->fleet;
	/* The node that posted the desk may only have seen its last worker's writes. */
	bool unconfirmed =
	    cluster_is_shared(fleet->cluster) && !tenant->taken && !tenant->stranded;
	tenant->taken = tenant->taken || cluster_take(fleet->cluster, tenant->name);
	if (!tenant->taken) {
		set_state(tenant, DESK_STATE_ASLEEP, 0);
		return;
	}
	autoclose int root = fleet_open_desk(fleet->dir, tenant->name);
	if (root < 0 || store_is_leased(root))
		set_state(tenant, DESK_STATE_ELSEWHERE, g_get_real_time() + SOON);
	else if (unconfirmed && !is_due(root))
		set_state(tenant, DESK_STATE_ASLEEP, g_get_real_time());
	else
		start_worker(tenant);
}

static void
enqueue(Tenant *tenant)
{
	Fleet *fleet = tenant->fleet;
	tenant->state = DESK_STATE_WAITING;
	tenant_look_at(tenant, 0);
	worker_queue_join(fleet->queue, tenant);
	if (tenant->stranded)
		worker_queue_promote(fleet->queue, tenant);
	/* Stop watching a waiting desk, or its events could overflow the queue. Not on
	 * a shared mount: another node may take it, and cannot see writes made here. */
	if (!cluster_is_shared(fleet->cluster))
		watches_close(fleet->watches, &tenant->watch);
}

static void
wake_anywhere(Tenant *tenant)
{
	cluster_post(tenant->fleet->cluster, tenant->name);
	release(tenant);
	enqueue(tenant);
}

static void
wake_here(Tenant *tenant)
{
	tenant->taken = cluster_keep(tenant->fleet->cluster, tenant->name);
	if (tenant->taken)
		enqueue(tenant);
	else
		wake_anywhere(tenant);
}

static void
look_at_absent(Tenant *tenant, int cause, Time now)
{
	if (cause != ENOENT && cause != ENOTDIR && cause != ELOOP) {
		tenant_look_at(tenant, now + LATER);
		return;
	}
	release(tenant);
	g_hash_table_remove(tenant->fleet->tenants, tenant->name);
}

/* A leased desk is looked after by the node that has taken it. */
static void
look_at_leased(Tenant *tenant, int root, Time now)
{
	bool ours = tenant->taken || !cluster_is_shared(tenant->fleet->cluster);
	if (!ours)
		watch_desk(tenant, root);
	set_state(tenant, DESK_STATE_ELSEWHERE, ours ? now + SOON : 0);
}

/* Polls a folder that changed lately: another machine may be making it a desk. */
static void
look_at_vacant(Tenant *tenant, int root, Time now)
{
	struct stat status;
	bool changing = cluster_is_shared(tenant->fleet->cluster) &&
	    fstat(root, &status) == 0 &&
	    ABS(now - time_from_timespec(status.st_ctim)) < CREATION_TIME;
	release(tenant);
	set_state(tenant, DESK_STATE_VACANT, changing ? now + SOON : 0);
}

/* Watches first and compares the fingerprint after, so that no change is missed. */
static void
look_at_free(Tenant *tenant, int root, Time now)
{
	watch_desk(tenant, root);
	g_auto(SleepFile) sleep_file = sleep_file_read(root);
	tenant->figures = figures_read(sleep_file.figures);
	if (!sleep_file.asleep && !file_exists(root, FORMAT_FILE)) {
		look_at_vacant(tenant, root, now);
	} else if (tenant->failures) {
		/* Restart a failed desk even if it sleeps by now: a worker that lost
		 * its lease may have claimed an event, which only a new start finds. */
		wake_here(tenant);
	} else if (sleep_file_is_due(&sleep_file, root, now)) {
		wake_anywhere(tenant);
	} else {
		release(tenant);
		set_state(tenant, DESK_STATE_ASLEEP, sleep_file.due);
	}
}

void
tenant_look(Tenant *tenant)
{
	Time now = g_get_real_time();
	if (tenant->state == DESK_STATE_WAITING || tenant->state == DESK_STATE_WORKING ||
	    (tenant->state == DESK_STATE_FAILING && now < tenant->due))
		return;
	autoclose int root = fleet_open_desk(tenant->fleet->dir, tenant->name);
	if (root < 0)
		look_at_absent(tenant, errno, now);
	else if (store_is_leased(root))
		look_at_leased(tenant, root, now);
	else
		look_at_free(tenant, root, now);
}

static bool
has_room(const Fleet *fleet)
{
	return (int)(worker_queue_running(fleet->queue) +
	           worker_queue_waiting(fleet->queue)) < fleet->options.workers;
}

void
tenant_notify(Tenant *tenant)
{
	Time soon = g_get_real_time() + SOON;
	switch (tenant->state) {
	case DESK_STATE_WAITING:
		/* Another node may have taken it, and be done with it by now. */
		if (!tenant->taken)
			cluster_post(tenant->fleet->cluster, tenant->name);
		break;
	case DESK_STATE_WORKING:
		break;
	case DESK_STATE_VACANT: /* once whoever makes it has paused */
		tenant_look_at(tenant, soon);
		break;
	case DESK_STATE_FAILING:
		tenant_look_at(tenant, MIN(tenant->due, soon));
		break;
	default:
		/* Tell other machines of the change only if we have no room. */
		if (!tenant->taken)
			(has_room(tenant->fleet) ? wake_here : wake_anywhere)(tenant);
	}
}

void
tenant_offer(Tenant *tenant, ClusterList list)
{
	Fleet *fleet = tenant->fleet;
	if (tenant->state == DESK_STATE_FAILING)
		return;
	/* Just clear the entry of a desk of ours: we look again before releasing it. */
	if (tenant->taken) {
		cluster_take(fleet->cluster, tenant->name);
		return;
	}
	tenant->stranded |= list == CLUSTER_STRANDED;
	if (tenant->state != DESK_STATE_WAITING)
		enqueue(tenant);
	else if (tenant->stranded)
		worker_queue_promote(fleet->queue, tenant);
}
