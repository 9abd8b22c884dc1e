/*
 * tenant.h - what the files of fleet.h share.
 *
 * fleet.c knows which desks there are and when to look at them; tenant.c knows what
 * to do with one.
 */
#pragma once

#include "fleet/board.h"
#include "fleet/ears.h"
#include "fleet/fleet.h"
#include "sys/alarm.h"

typedef struct {
	Ear ear; /* first, so that it stands for the tenant */
	Fleet *fleet;
	Standing standing;
	Deputy *worker;
	Time due;
	GSequenceIter *place; /* in the agenda, if it is due at all */
	gint64 asked;         /* monotonic: when its worker was asked to make room */
	int failures;         /* in a row */
	bool taken;           /* on the board */
	bool unwatched;
	Figures figures;
	char name[];
} Tenant;

struct Fleet {
	FleetOptions options;
	int dir;
	Ears *ears;
	Board *board;
	GHashTable *tenants;     /* by name */
	GSequence *agenda;       /* those to look at, by when */
	GQueue waiting, working; /* in order of arrival */
	Alarm *alarm;
	guint starter, evictor, poller;
	guint64 polls, survey_at;
	GPtrArray *round;  /* the names that the slow round has yet to visit */
	GPtrArray *unseen; /* those to look at as soon as there is time */
	guint surveyor;
	guint64 starts, failures;
	bool stopping, warned;
};

/* Finds the tenant, or adds it as vacant. NULL for a name that no desk may have. */
Tenant *tenant_get(Fleet *fleet, const char *name);
void tenant_free(void *tenant);

/* Decides from its files what it needs. Frees it if it is gone. */
void tenant_look(Tenant *tenant);

/* Replaces the time at which to look; 0 is never. */
void tenant_look_at(Tenant *tenant, Time when);

/* Something has happened at a door. */
void tenant_stir(Tenant *tenant);

/* Its name is on the board. */
void tenant_offer(Tenant *tenant);
