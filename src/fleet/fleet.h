/*
 * fleet.h - look after every desk in a folder, with a process only for those at work.
 *
 * The supervisor has no durable state: each desk says for itself whether it needs a
 * daemon (state/sleep_file.h). It may be root, so of a desk it reads only that word and
 *the names behind its doors; all the rest is done by the owner's own processes.
 *
 *	ears, patrol, board   how a desk is heard of: inotify, looking, other machines
 *	tenant                what each desk needs next
 *	line, deputy          who gets a worker, and that process
 *	port, hooks           webhooks and metrics
 *	roster, figures       what the desks say of themselves
 */
#pragma once

#include "base/clock.h"
#include "fleet/figures.h"
#include "fleet/worker.h"

typedef struct Fleet Fleet;

/* Borrowed for as long as the fleet lives. */
typedef struct {
	const char *dir; /* absolute */
	int workers;
	const char *idle; /* a duration */
	char **passed;    /* the variables that workers may have */
} FleetOptions;

typedef enum {
	STANDING_ASLEEP,
	STANDING_WAITING,
	STANDING_WORKING,
	STANDING_ELSEWHERE, /* a process that is not ours has its lease */
	STANDING_FAILING,
	STANDING_VACANT, /* a folder that is no desk, or not yet */
	STANDING_COUNT,
} Standing;

extern const char *const standing_names[STANDING_COUNT];

typedef struct {
	guint desks[STANDING_COUNT];
	guint unwatched;
	guint64 starts, failures;
	Figures figures;
} Census;

Fleet *fleet_new(const FleetOptions *options, GError **err);
void fleet_free(Fleet *fleet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fleet, fleet_free)

/* Asks the workers to stop, and starts no more. A second call kills them. */
void fleet_stop(Fleet *fleet);
bool fleet_has_stopped(const Fleet *fleet);

Census fleet_census(const Fleet *fleet);

bool fleet_may_name_desk(const char *name);

/* The desk called name in dir, or -1. No symlink is one. */
int fleet_open_desk(int dir, const char *name);

/* Starts a deputy on the desk that plan names; dir, root and passed are filled in. */
Worker *fleet_worker(const Fleet *fleet, WorkerPlan plan, GError **err);
