/*
 * tenant.h - one desk of a fleet, and what it needs next.
 *
 *	asleep --a file changes, or it is due--> waiting --its turn--> working
 *	   ^                                                              |
 *	   +------ watch its folders, then compare their fingerprint -----+
 *
 * The fleet owns its tenants, and any look at one may free it.
 */
#pragma once

#include "fleet/cluster.h"
#include "fleet/fleet.h"
#include "fleet/watches.h"
#include "fleet/worker_queue.h"
#include "sys/alarm.h"

typedef struct {
	DeskWatch watch; /* first, so that it can be cast to its tenant */
	Fleet *fleet;
	DeskState state;
	Worker *worker;
	Time due;             /* when to look at it */
	GSequenceIter *entry; /* in the schedule, if it is due at all */
	int failures;         /* in a row */
	bool taken;           /* by this node, in the cluster */
	bool stranded;        /* by a node that is gone, so it goes first */
	bool unwatched;
	Figures figures;
	char name[];
} Tenant;

/* Open to the files of this folder that keep tenants. */
struct Fleet {
	FleetOptions options;
	int dir;
	GHashTable *tenants; /* by name */
	GSequence *schedule; /* those to look at, by when */
	Alarm *alarm;        /* for the first of them */
	WallClock *clock;
	Watches *watches;
	Cluster *cluster;
	WorkerQueue *queue;
	struct DeskScan *desk_scan;
	guint64 starts, failures;
	bool stopping, lacked_watches;
};

/* Finds the tenant, or adds it as vacant. NULL for a name that no desk may have. */
Tenant *tenant_get(Fleet *fleet, const char *name);
void tenant_free(void *tenant);

/* Decides from its files what it needs. Frees it if it is gone. */
void tenant_look(Tenant *tenant);

/* Replaces the time at which to look; 0 is never. */
void tenant_look_at(Tenant *tenant, Time when);

/* One of its watched folders has changed. */
void tenant_notify(Tenant *tenant);

/* Its name is in that list of the cluster's. */
void tenant_offer(Tenant *tenant, ClusterList list);

/* A WorkerQueueTurn. */
void tenant_take_turn(void *tenant);
