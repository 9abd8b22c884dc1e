/*
 * forget.h - remove a file, and its text, from a desk.
 *
 * A daemon holds text in memory and files open, so it has to step aside; but only for
 * forget_catch_up() and forget_apply(). The search and git's rewrite take long, and it
 * works on through both.
 */
#pragma once

#include "base/clock.h"
#include "forget/scan.h"
#include "history/repo.h"
#include "store/store.h"

typedef struct {
	Repo *repo;
	ForgetScan *scan;
	GHashTable *versions; /* what git has had at the path */
	git_oid tip;          /* the branch, as it was before those were looked for */
	bool history;
	GArray *unlinked; /* descriptors of deleted files that are slow to close */
} ForgetPlan;

/* Learns the text, and only reads. With history, git is to be rewritten too. */
ForgetPlan *forget_plan(const char *desk, const char *path, bool history, GError **err);

/* Searches what has changed since the last call; the first searches everything. */
bool forget_search(ForgetPlan *plan, SearchPurpose purpose, GError **err);

void forget_free(ForgetPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ForgetPlan, forget_free)

/* The desk's store, opened without a daemon. EX_TEMPFAIL if a daemon has it. */
typedef struct Lease Lease;
Lease *forget_lease(int root, Time now, GError **err);
void lease_free(Lease *lease);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lease, lease_free)

/*
 * Empties the backlog, which holds whole files, into git; and the log, which
 * recovery would replay over a rewritten transcript. Fails while git is in use.
 */
bool forget_catch_up(Lease *lease, const char *desk, GError **err);

/* Carries out a plan that was searched again after that. date is as entry_date() gives.
 */
bool forget_apply(Lease *lease, ForgetPlan *plan, const char *date, GError **err);

/* Then rewrites git, if the plan says so. It needs SPOOL_LOCK_UPKEEP, and no lease. */
bool forget_finish(ForgetPlan *plan, GError **err);
