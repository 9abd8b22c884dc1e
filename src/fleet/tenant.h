/*
 * tenant.h - one desk of a fleet, and what it needs next.
 *
 *	asleep --a door stirs, or it is due--> waiting --its turn--> working
 *	   ^                                                            |
 *	   +------------ watch the doors, then compare their print -----+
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
	DeskWatch ear; /* first, so that it stands for the tenant */
	Fleet *fleet;
	Standing standing;
	Worker *worker;
	Time due;             /* when to look at it */
	GSequenceIter *entry; /* in the agenda, if it is due at all */
	int failures;         /* in a row */
	bool taken;           /* by this node, on the board */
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
	GSequence *agenda;   /* those to look at, by when */
	Alarm *alarm;        /* for the first of them */
	Watches *watches;
	Cluster *cluster;
	WorkerQueue *line;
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

/* Something has happened at a door. */
void tenant_notify(Tenant *tenant);

/* Its name is on the board, in that list. */
void tenant_offer(Tenant *tenant, ClusterList list);

/* A LineTurn. */
void tenant_take_turn(void *tenant);
