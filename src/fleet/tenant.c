#include "fleet/tenant.h"

#include <string.h>

#include "base/file.h"
#include "base/layout.h"
#include "desk/nap.h"

/* How soon to look again at a lease that is another's, or at a desk in the making. */
#define SOON G_TIME_SPAN_SECOND
#define UNWATCHED (10 * G_TIME_SPAN_SECOND)
#define FIRST_RETRY (250 * G_TIME_SPAN_MILLISECOND)
#define LAST_RETRY (10 * G_TIME_SPAN_MINUTE)

/* How long a worker has to make room, before it is stopped; and then, to stop. */
#define PATIENCE (15 * G_TIME_SPAN_MINUTE)
#define EVICTION_SECONDS 30

Tenant *
tenant_get(Fleet *fleet, const char *name)
{
	Tenant *tenant = g_hash_table_lookup(fleet->tenants, name);
	if (tenant || file_is_temporary(name))
		return tenant;
	tenant = g_malloc(sizeof *tenant + strlen(name) + 1);
	*tenant = (Tenant){ .fleet = fleet, .standing = STANDING_VACANT };
	memcpy(tenant->name, name, strlen(name) + 1);
	g_hash_table_insert(fleet->tenants, tenant->name, tenant);
	return tenant;
}

void
tenant_free(void *data)
{
	Tenant *tenant = data;
	ears_close(tenant->fleet->ears, &tenant->ear);
	g_clear_pointer(&tenant->place, g_sequence_remove);
	g_clear_pointer(&tenant->worker, deputy_free);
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
	g_clear_pointer(&tenant->place, g_sequence_remove);
	tenant->due = when;
	if (when)
		tenant->place =
		    g_sequence_insert_sorted(tenant->fleet->agenda, tenant, by_due, NULL);
	alarm_set_by(tenant->fleet->alarm, when);
}

static void
release(Tenant *tenant)
{
	if (tenant->taken)
		board_release(tenant->fleet->board, tenant->name);
	tenant->taken = false;
}

static void
settle(Tenant *tenant, Standing standing, Time due)
{
	Time latest = g_get_real_time() + UNWATCHED;
	tenant->standing = standing;
	tenant_look_at(
	    tenant, tenant->unwatched && (!due || due > latest) ? latest : due);
}

static void
open_ears(Tenant *tenant, int root)
{
	Fleet *fleet = tenant->fleet;
	tenant->unwatched = !ears_open(fleet->ears, &tenant->ear, root);
	if (tenant->unwatched && !fleet->warned)
		report("cannot watch every desk, so some are polled; raise "
		       "fs.inotify.max_user_watches");
	fleet->warned |= tenant->unwatched;
}

static void
fail_for_now(Tenant *tenant, const char *why)
{
	GTimeSpan pause = backoff(++tenant->failures, FIRST_RETRY, LAST_RETRY);
	g_autofree char *span = duration_format(pause);
	report("%s: %s; trying again in %s, or when it changes", tenant->name, why, span);
	tenant->fleet->failures++;
	autoclose int root = fleet_open_desk(tenant->fleet->dir, tenant->name);
	open_ears(tenant, root);
	settle(tenant, STANDING_FAILING, g_get_real_time() + pause);
}

static void start_soon(Fleet *fleet);

static void
on_worker_done(int status, void *data)
{
	Tenant *tenant = data;
	Fleet *fleet = tenant->fleet;
	/* While it still counts as working: what it did itself is no news. */
	ears_drain(fleet->ears);
	g_clear_pointer(&tenant->worker, deputy_free);
	g_queue_remove(&fleet->working, tenant);
	if (fleet->stopping)
		return;

	start_soon(fleet);
	if (status == EX_TEMPFAIL) {
		settle(tenant, STANDING_ELSEWHERE, g_get_real_time() + SOON);
	} else if (status) {
		g_autofree char *why =
		    g_strdup_printf("its worker ended with %d", status);
		fail_for_now(tenant, why);
	} else {
		tenant->failures = 0;
		tenant->standing = STANDING_ASLEEP;
		tenant_look(tenant);
	}
}

static void
start_worker(Tenant *tenant)
{
	Fleet *fleet = tenant->fleet;
	tenant->taken = tenant->taken || board_take(fleet->board, tenant->name);
	if (!tenant->taken) {
		settle(tenant, STANDING_ASLEEP, 0);
		return;
	}
	autoclose int root = fleet_open_desk(fleet->dir, tenant->name);
	if (root < 0 || store_is_leased(root)) {
		settle(tenant, STANDING_ELSEWHERE, g_get_real_time() + SOON);
		return;
	}

	g_autoptr(GError) err = NULL;
	tenant->worker = fleet_deputy(fleet,
	    (DeputyPlan){ .name = tenant->name,
	        .args = (const char *[]){ "run", "--idle", fleet->options.idle, NULL },
	        .io = -1,
	        .done = on_worker_done,
	        .data = tenant },
	    &err);
	if (!tenant->worker) {
		fail_for_now(tenant, err->message);
		return;
	}
	fleet->starts++;
	tenant->standing = STANDING_WORKING;
	tenant->asked = 0;
	g_queue_push_tail(&fleet->working, tenant);
}

static gboolean
evict(void *data)
{
	Fleet *fleet = data;
	for (const GList *each = fleet->working.head; each; each = each->next) {
		const Tenant *tenant = each->data;
		GTimeSpan late = g_get_monotonic_time() - tenant->asked - PATIENCE;
		if (tenant->asked && late > 0)
			deputy_signal(tenant->worker,
			    late > EVICTION_SECONDS * G_TIME_SPAN_SECOND ? SIGKILL
			                                                 : SIGTERM);
	}
	fleet->evictor = fleet->waiting.length ? fleet->evictor : 0;
	return fleet->evictor != 0;
}

/* All are asked, since we cannot tell which of them will be done first. */
static void
ask_for_room(Fleet *fleet)
{
	for (const GList *each = fleet->working.head; each; each = each->next) {
		Tenant *tenant = each->data;
		if (tenant->asked)
			continue;
		tenant->asked = g_get_monotonic_time();
		deputy_signal(tenant->worker, NAP_SIGNAL);
	}
	if (!fleet->evictor)
		fleet->evictor = g_timeout_add_seconds(EVICTION_SECONDS, evict, fleet);
}

static gboolean
start_next(void *data)
{
	Fleet *fleet = data;
	bool wanted = fleet->waiting.length && !fleet->stopping;
	if (wanted && (int)fleet->working.length < fleet->options.workers) {
		start_worker(g_queue_pop_head(&fleet->waiting));
		return G_SOURCE_CONTINUE;
	}
	if (wanted)
		ask_for_room(fleet);
	fleet->starter = 0;
	return G_SOURCE_REMOVE;
}

static void
start_soon(Fleet *fleet)
{
	if (!fleet->starter)
		fleet->starter =
		    g_idle_add_full(G_PRIORITY_DEFAULT, start_next, fleet, NULL);
}

static void
line_up(Tenant *tenant)
{
	Fleet *fleet = tenant->fleet;
	tenant->standing = STANDING_WAITING;
	tenant_look_at(tenant, 0);
	g_queue_push_tail(&fleet->waiting, tenant);
	start_soon(fleet);
	/* Its flood must not crowd out the others' events. On a shared mount another
	 * node may take it, and only we can hear what is written here. */
	if (!board_is_shared(fleet->board))
		ears_close(fleet->ears, &tenant->ear);
}

static void
wake(Tenant *tenant)
{
	board_post(tenant->fleet->board, tenant->name);
	release(tenant);
	line_up(tenant);
}

/* No other machine has heard of it; so if there is room here, none need. */
static void
wake_here(Tenant *tenant)
{
	Fleet *fleet = tenant->fleet;
	tenant->taken = (int)(fleet->working.length + fleet->waiting.length) <
	        fleet->options.workers &&
	    board_keep(fleet->board, tenant->name);
	if (tenant->taken)
		line_up(tenant);
	else
		wake(tenant);
}

void
tenant_look(Tenant *tenant)
{
	Fleet *fleet = tenant->fleet;
	Time now = g_get_real_time();
	if (tenant->standing == STANDING_WAITING ||
	    tenant->standing == STANDING_WORKING ||
	    (tenant->standing == STANDING_FAILING && now < tenant->due))
		return;
	autoclose int root = fleet_open_desk(fleet->dir, tenant->name);
	if (root < 0) {
		release(tenant);
		g_hash_table_remove(fleet->tenants, tenant->name);
		return;
	}
	if (store_is_leased(root)) {
		/* The node that has it on the board looks after it. */
		bool ours = tenant->taken || !board_is_shared(fleet->board);
		if (!ours)
			open_ears(tenant, root);
		settle(tenant, STANDING_ELSEWHERE, ours ? now + SOON : 0);
		return;
	}

	/* First the ears, then the print: whatever happens is caught by one of them. */
	open_ears(tenant, root);
	g_auto(Nap) nap = nap_read(root);
	tenant->figures = figures_read(nap.figures);
	bool vacant = !nap.asleep && !file_exists(root, FORMAT_FILE);
	if (!vacant && nap_is_over(&nap, root, now)) {
		wake(tenant);
		return;
	}
	release(tenant);
	tenant->failures = 0;
	settle(tenant, vacant ? STANDING_VACANT : STANDING_ASLEEP, vacant ? 0 : nap.due);
}

void
tenant_stir(Tenant *tenant)
{
	Time soon = g_get_real_time() + SOON;
	switch (tenant->standing) {
	case STANDING_WAITING:
		/* Another node may have taken it, and be done with it by now. */
		if (!tenant->taken)
			board_post(tenant->fleet->board, tenant->name);
		break;
	case STANDING_WORKING:
		break;
	case STANDING_VACANT: /* once whoever makes it has paused */
		tenant_look_at(tenant, soon);
		break;
	case STANDING_FAILING:
		tenant_look_at(tenant, MIN(tenant->due, soon));
		break;
	default:
		if (!tenant->taken)
			wake_here(tenant);
	}
}

void
tenant_offer(Tenant *tenant)
{
	/* We will look at it in any case before we let go of it. */
	if (tenant->taken && tenant->standing != STANDING_FAILING)
		board_take(tenant->fleet->board, tenant->name);
	else if (tenant->standing != STANDING_WAITING &&
	    tenant->standing != STANDING_FAILING)
		line_up(tenant);
}
