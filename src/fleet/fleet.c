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
#include "fleet/tenant.h"

#define POLL_MS 500
#define POLLS_A_VISIT 10

/* When a node is lost, the desks that it ran come first, and the survey after so many. */
#define POLLS_TO_TAKE_OVER 20

const char *const standing_names[STANDING_COUNT] = { "asleep", "waiting", "working",
	"elsewhere", "failing", "vacant" };

int
fleet_open_desk(int dir, const char *name)
{
	if (!file_is_temporary(name) && !strchr(name, '/'))
		return file_open_beneath(dir, name, O_PATH | O_DIRECTORY);
	errno = ENOENT;
	return -1;
}

Deputy *
fleet_deputy(const Fleet *fleet, DeputyPlan plan, GError **err)
{
	autoclose int root = fleet_open_desk(fleet->dir, plan.name);
	if (root < 0) {
		fail(err, EX_NOINPUT, "no such desk");
		return NULL;
	}
	plan.dir = fleet->options.dir;
	plan.root = root;
	plan.passed = fleet->options.passed;
	return deputy_start(&plan, err);
}

/* One at a time, so that a thousand timers at eight o'clock do not stall the loop. */
static void
on_alarm(void *data)
{
	Fleet *fleet = data;
	if (g_sequence_is_empty(fleet->agenda))
		return;
	Tenant *first = g_sequence_get(g_sequence_get_begin_iter(fleet->agenda));
	alarm_set(fleet->alarm, first->due);
	if (first->due > g_get_real_time())
		return;
	tenant_look_at(first, 0);
	tenant_look(first);
}

/* At random, so that nodes which start together do not all go for the same desk. */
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
survey_next(void *data)
{
	Fleet *fleet = data;
	if (fleet->unseen->len) {
		look_at_one(fleet, fleet->unseen);
		return G_SOURCE_CONTINUE;
	}
	Census census = fleet_census(fleet);
	report("serving %u desks in %s",
	    g_hash_table_size(fleet->tenants) - census.desks[STANDING_VACANT],
	    fleet->options.dir);
	fleet->surveyor = 0;
	return G_SOURCE_REMOVE;
}

/* Those that are there, and those that we think are. */
static GPtrArray *
list_desks(const Fleet *fleet)
{
	GPtrArray *names = file_list(fleet->dir, ".");
	g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < names->len; i++)
		g_hash_table_add(listed, names->pdata[i]);
	GHashTableIter each;
	g_hash_table_iter_init(&each, fleet->tenants);
	for (void *name; g_hash_table_iter_next(&each, &name, NULL);)
		if (!g_hash_table_contains(listed, name))
			g_ptr_array_add(names, g_strdup(name));
	return names;
}

/* Looks at every desk, in the time that is left over. */
static void
survey(Fleet *fleet)
{
	g_clear_pointer(&fleet->unseen, g_ptr_array_unref);
	fleet->unseen = list_desks(fleet);
	if (!fleet->surveyor)
		fleet->surveyor = g_idle_add(survey_next, fleet);
}

/* On a shared mount. The round is for what was written where no supervisor runs. */
static gboolean
poll_board(void *data)
{
	Fleet *fleet = data;
	fleet->polls++;
	if (board_review(fleet->board))
		fleet->survey_at = fleet->polls + POLLS_TO_TAKE_OVER;
	if (fleet->polls == fleet->survey_at)
		survey(fleet);
	g_autoptr(GPtrArray) names = board_waiting(fleet->board);
	int room = fleet->options.workers - (int)fleet->waiting.length;
	for (guint i = 0, from = g_random_int() / 2; i < names->len && room-- > 0; i++) {
		Tenant *tenant = tenant_get(fleet, names->pdata[(from + i) % names->len]);
		if (tenant)
			tenant_offer(tenant);
	}

	if (!fleet->round || !fleet->round->len) {
		g_clear_pointer(&fleet->round, g_ptr_array_unref);
		fleet->round = list_desks(fleet);
	} else if (!fleet->surveyor && fleet->polls % POLLS_A_VISIT == 0) {
		look_at_one(fleet, fleet->round);
	}
	/* From now, so that a slow mount still leaves time for the survey. */
	fleet->poller = g_timeout_add(POLL_MS, poll_board, fleet);
	return G_SOURCE_REMOVE;
}

static void
on_stirred(Ear *ear, G_GNUC_UNUSED void *data)
{
	tenant_stir((Tenant *)ear);
}

static void
on_listed(const char *name, guint32 mask, void *data)
{
	Fleet *fleet = data;
	Tenant *tenant = name ? tenant_get(fleet, name) : NULL;
	if (!name)
		survey(fleet);
	if (!tenant)
		return;
	if (mask & (IN_MOVE | IN_DELETE))
		ears_close(fleet->ears, &tenant->ear);
	/* Its worker knows it by the name that it no longer has. */
	if (mask & IN_MOVED_FROM && tenant->worker)
		deputy_signal(tenant->worker, SIGTERM);
	/* What is made in place is given a moment; what is moved in is whole. */
	if (tenant->standing != STANDING_WAITING && !tenant->worker)
		tenant_look_at(tenant,
		    g_get_real_time() + (mask & IN_MOVE ? 0 : G_TIME_SPAN_SECOND));
}

/* Whoever can rename a desk could put another in its place, between two of our steps. */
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
	fleet->agenda = g_sequence_new(NULL);
	fleet->alarm = alarm_new(on_alarm, fleet);
	if (!open_dir(fleet, err) || !(fleet->board = board_join(fleet->dir, err)))
		return NULL;
	fleet->ears =
	    ears_new(options->dir, (Hearer){ on_stirred, on_listed, fleet }, err);
	if (!fleet->ears)
		return NULL;
	survey(fleet);
	if (board_is_shared(fleet->board))
		fleet->poller = g_timeout_add(0, poll_board, fleet);
	return g_steal_pointer(&fleet);
}

void
fleet_free(Fleet *fleet)
{
	g_clear_handle_id(&fleet->starter, g_source_remove);
	g_clear_handle_id(&fleet->evictor, g_source_remove);
	g_clear_handle_id(&fleet->poller, g_source_remove);
	g_clear_handle_id(&fleet->surveyor, g_source_remove);
	g_queue_clear(&fleet->waiting);
	g_queue_clear(&fleet->working);
	g_hash_table_unref(fleet->tenants);
	g_sequence_free(fleet->agenda);
	g_clear_pointer(&fleet->round, g_ptr_array_unref);
	g_clear_pointer(&fleet->unseen, g_ptr_array_unref);
	g_clear_pointer(&fleet->ears, ears_free);
	g_clear_pointer(&fleet->board, board_leave);
	alarm_free(fleet->alarm);
	close_fdp(&fleet->dir);
	g_free(fleet);
}

void
fleet_stop(Fleet *fleet)
{
	for (const GList *each = fleet->working.head; each; each = each->next)
		deputy_signal(
		    ((Tenant *)each->data)->worker, fleet->stopping ? SIGKILL : SIGTERM);
	fleet->stopping = true;
}

bool
fleet_has_stopped(const Fleet *fleet)
{
	return fleet->stopping && !fleet->working.length;
}

Census
fleet_census(const Fleet *fleet)
{
	Census census = { .starts = fleet->starts, .failures = fleet->failures };
	GHashTableIter each;
	g_hash_table_iter_init(&each, fleet->tenants);
	for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
		const Tenant *tenant = value;
		census.desks[tenant->standing]++;
		census.unwatched += tenant->unwatched;
		figures_add(&census.figures, &tenant->figures);
	}
	return census;
}
