/*
 * fleet.h - look after every desk in a folder, with a process only for those at work.
 *
 * The supervisor has no durable state: each desk says for itself whether it needs a
 * daemon (state/sleep_file.h). It may be root, so of a desk it reads only that file and
 * the names in its watched folders; the owner's own processes do all the rest.
 *
 *	watches, desk_scan    how a change is noticed: by inotify, by looking
 *	cluster               how several machines share the desks
 *	tenant                what each desk needs next
 *	worker_queue, worker  who gets a worker, and that process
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
	DESK_STATE_ASLEEP,
	DESK_STATE_WAITING,
	DESK_STATE_WORKING,
	DESK_STATE_ELSEWHERE, /* a process that is not ours has its lease */
	DESK_STATE_FAILING,
	DESK_STATE_VACANT, /* a folder that is no desk, or not yet */
	DESK_STATE_COUNT,
} DeskState;

extern const char *const desk_state_names[DESK_STATE_COUNT];

typedef struct {
	guint desks[DESK_STATE_COUNT];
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

/* Starts a worker on the desk that plan names; dir, root and passed are filled in. */
Worker *fleet_worker(const Fleet *fleet, WorkerPlan plan, GError **err);
