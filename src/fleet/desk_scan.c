#include "fleet/desk_scan.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "fleet/tenant.h"

#define POLL_MS 500
#define POLLS_A_VISIT 10

/* After a node is lost, the full scan waits this many polls: its desks come first. */
#define POLLS_TO_TAKE_OVER 20

struct DeskScan {
	Fleet *fleet;
	GPtrArray *unseen; /* the names that the full scan has yet to look at */
	GPtrArray *round;  /* and those that the slow scan has */
	guint full_scan, poller;
	guint64 polls, full_scan_at;
	Time listed; /* the folder's last change, as of its last listing */
};

static Time
folder_changed(const Fleet *fleet)
{
	struct stat status;
	return fstat(fleet->dir, &status) == 0 ? time_from_timespec(status.st_ctim) : 0;
}

/* The desks in the folder and our tenants; unless all, only those not in both. */
static GPtrArray *
list_desks(const Fleet *fleet, bool all)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) there = file_list(fleet->dir, ".");
	g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < there->len; i++) {
		g_hash_table_add(listed, there->pdata[i]);
		if (all || !g_hash_table_contains(fleet->tenants, there->pdata[i]))
			g_ptr_array_add(names, g_strdup(there->pdata[i]));
	}
	GHashTableIter each;
	g_hash_table_iter_init(&each, fleet->tenants);
	for (void *name; g_hash_table_iter_next(&each, &name, NULL);)
		if (!g_hash_table_contains(listed, name))
			g_ptr_array_add(names, g_strdup(name));
	return names;
}

/* Picks a name at random, so that nodes which start together differ. */
static void
look_at_one(Fleet *fleet, GPtrArray *names)
{
	g_autofree char *name =
	    g_ptr_array_steal_index_fast(names, g_random_int() % names->len);
	Tenant *tenant = tenant_get(fleet, name);
	if (tenant)
		tenant_look(tenant);
}

static gboolean
scan_next(void *data)
{
	DeskScan *desk_scan = data;
	Fleet *fleet = desk_scan->fleet;
	if (desk_scan->unseen->len) {
		look_at_one(fleet, desk_scan->unseen);
		return G_SOURCE_CONTINUE;
	}
	Census census = fleet_census(fleet);
	report_or_drop("serving %u desks in %s",
	    g_hash_table_size(fleet->tenants) - census.desks[DESK_STATE_VACANT],
	    fleet->options.dir);
	desk_scan->full_scan = 0;
	return G_SOURCE_REMOVE;
}

void
desk_scan_run(DeskScan *desk_scan)
{
	g_clear_pointer(&desk_scan->unseen, g_ptr_array_unref);
	desk_scan->listed = folder_changed(desk_scan->fleet);
	desk_scan->unseen = list_desks(desk_scan->fleet, true);
	if (!desk_scan->full_scan)
		desk_scan->full_scan = g_idle_add(scan_next, desk_scan);
}

/* Starts at a random name, so that the nodes go for different desks. */
static void
offer_some(Fleet *fleet, ClusterList list, int most)
{
	if (most <= 0)
		return;
	g_autoptr(GPtrArray) names = cluster_list(fleet->cluster, list);
	for (guint i = 0, from = g_random_int() / 2; i < names->len && most-- > 0; i++) {
		Tenant *tenant = tenant_get(fleet, names->pdata[(from + i) % names->len]);
		if (tenant)
			tenant_offer(tenant, list);
	}
}

static void
notice_added_and_removed(DeskScan *desk_scan)
{
	Time changed = folder_changed(desk_scan->fleet);
	if (!changed || changed == desk_scan->listed)
		return;
	desk_scan->listed = changed;
	g_autoptr(GPtrArray) names = list_desks(desk_scan->fleet, false);
	while (names->len)
		look_at_one(desk_scan->fleet, names);
}

/* The slow scan finds files written on a machine that runs no supervisor. */
static void
scan_slowly(DeskScan *desk_scan)
{
	if (!desk_scan->round->len) {
		g_ptr_array_unref(desk_scan->round);
		desk_scan->round = list_desks(desk_scan->fleet, true);
	}
	if (desk_scan->round->len)
		look_at_one(desk_scan->fleet, desk_scan->round);
}

static gboolean
poll_shared(void *data)
{
	DeskScan *desk_scan = data;
	Fleet *fleet = desk_scan->fleet;
	desk_scan->polls++;
	if (cluster_review(fleet->cluster))
		desk_scan->full_scan_at = desk_scan->polls + POLLS_TO_TAKE_OVER;
	if (desk_scan->polls == desk_scan->full_scan_at)
		desk_scan_run(desk_scan);

	int workers = fleet->options.workers;
	offer_some(fleet, CLUSTER_STRANDED, workers);
	offer_some(
	    fleet, CLUSTER_WAITING, workers - (int)worker_queue_waiting(fleet->queue));
	if (!desk_scan->full_scan) {
		notice_added_and_removed(desk_scan);
		if (desk_scan->polls % POLLS_A_VISIT == 0)
			scan_slowly(desk_scan);
	}
	/* Time the next poll from now, so a slow mount leaves time for the scan. */
	desk_scan->poller = g_timeout_add(POLL_MS, poll_shared, desk_scan);
	return G_SOURCE_REMOVE;
}

DeskScan *
desk_scan_new(Fleet *fleet)
{
	DeskScan *desk_scan = g_new(DeskScan, 1);
	*desk_scan = (DeskScan){ .fleet = fleet, .round = g_ptr_array_new() };
	desk_scan_run(desk_scan);
	if (cluster_is_shared(fleet->cluster))
		desk_scan->poller = g_timeout_add(0, poll_shared, desk_scan);
	return desk_scan;
}

void
desk_scan_free(DeskScan *desk_scan)
{
	g_clear_handle_id(&desk_scan->full_scan, g_source_remove);
	g_clear_handle_id(&desk_scan->poller, g_source_remove);
	g_ptr_array_unref(desk_scan->unseen);
	g_ptr_array_unref(desk_scan->round);
	g_free(desk_scan);
}
