#include "fleet/patrol.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "fleet/tenant.h"

#define POLL_MS 500
#define POLLS_A_VISIT 10

/* When a node is lost, the desks that it ran come first, and the survey after so many. */
#define POLLS_TO_TAKE_OVER 20

struct Patrol {
	Fleet *fleet;
	GPtrArray *unseen; /* the names that the survey has yet to look at */
	GPtrArray *round;  /* and the slow round */
	guint surveyor, poller;
	guint64 polls, survey_at;
	Time listed; /* the folder's last change, as of its last listing */
};

static Time
folder_changed(const Fleet *fleet)
{
	struct stat status;
	return fstat(fleet->dir, &status) == 0 ? time_from_timespec(status.st_ctim) : 0;
}

/* Those that are there and those that we think are; or, unless all, only the news. */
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
	Patrol *patrol = data;
	Fleet *fleet = patrol->fleet;
	if (patrol->unseen->len) {
		look_at_one(fleet, patrol->unseen);
		return G_SOURCE_CONTINUE;
	}
	Census census = fleet_census(fleet);
	report("serving %u desks in %s",
	    g_hash_table_size(fleet->tenants) - census.desks[STANDING_VACANT],
	    fleet->options.dir);
	patrol->surveyor = 0;
	return G_SOURCE_REMOVE;
}

void
patrol_survey(Patrol *patrol)
{
	g_clear_pointer(&patrol->unseen, g_ptr_array_unref);
	patrol->listed = folder_changed(patrol->fleet);
	patrol->unseen = list_desks(patrol->fleet, true);
	if (!patrol->surveyor)
		patrol->surveyor = g_idle_add(survey_next, patrol);
}

/* From a random place on, so that the nodes offer themselves to different desks. */
static void
offer_some(Fleet *fleet, BoardList list, int most)
{
	if (most <= 0)
		return;
	g_autoptr(GPtrArray) names = board_list(fleet->board, list);
	for (guint i = 0, from = g_random_int() / 2; i < names->len && most-- > 0; i++) {
		Tenant *tenant = tenant_get(fleet, names->pdata[(from + i) % names->len]);
		if (tenant)
			tenant_offer(tenant, list);
	}
}

static void
notice_moves(Patrol *patrol)
{
	Time changed = folder_changed(patrol->fleet);
	if (!changed || changed == patrol->listed)
		return;
	patrol->listed = changed;
	g_autoptr(GPtrArray) names = list_desks(patrol->fleet, false);
	while (names->len)
		look_at_one(patrol->fleet, names);
}

/* For what was written where no supervisor runs. */
static void
go_round(Patrol *patrol)
{
	if (!patrol->round->len) {
		g_ptr_array_unref(patrol->round);
		patrol->round = list_desks(patrol->fleet, true);
	}
	if (patrol->round->len)
		look_at_one(patrol->fleet, patrol->round);
}

static gboolean
poll_shared(void *data)
{
	Patrol *patrol = data;
	Fleet *fleet = patrol->fleet;
	patrol->polls++;
	if (board_review(fleet->board))
		patrol->survey_at = patrol->polls + POLLS_TO_TAKE_OVER;
	if (patrol->polls == patrol->survey_at)
		patrol_survey(patrol);

	int workers = fleet->options.workers;
	offer_some(fleet, BOARD_STRANDED, workers);
	offer_some(fleet, BOARD_WAITING, workers - (int)line_waiting(fleet->line));
	if (!patrol->surveyor) {
		notice_moves(patrol);
		if (patrol->polls % POLLS_A_VISIT == 0)
			go_round(patrol);
	}
	/* From now, so that a slow mount still leaves time for the survey. */
	patrol->poller = g_timeout_add(POLL_MS, poll_shared, patrol);
	return G_SOURCE_REMOVE;
}

Patrol *
patrol_new(Fleet *fleet)
{
	Patrol *patrol = g_new(Patrol, 1);
	*patrol = (Patrol){ .fleet = fleet, .round = g_ptr_array_new() };
	patrol_survey(patrol);
	if (board_is_shared(fleet->board))
		patrol->poller = g_timeout_add(0, poll_shared, patrol);
	return patrol;
}

void
patrol_free(Patrol *patrol)
{
	g_clear_handle_id(&patrol->surveyor, g_source_remove);
	g_clear_handle_id(&patrol->poller, g_source_remove);
	g_ptr_array_unref(patrol->unseen);
	g_ptr_array_unref(patrol->round);
	g_free(patrol);
}
