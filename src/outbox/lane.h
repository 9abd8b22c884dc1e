/*
 * lane.h - one thread's messages on their way to one target, in order.
 *
 * A target is a channel's name, or CHANNEL@APPROVER. Only a lane's first message is
 * ever tried, so one that keeps failing holds up its own thread there, and no other.
 *
 *	outbox-lane/TARGET/THREAD        the Lane, while it has messages
 *	outbox-place/TARGET/THREAD/N     {id, since} of each
 *	outbox-due/TARGET/TIME/THREAD    the lanes, by their next try
 *	outbox-target/TARGET             the targets that have lanes
 */
#pragma once

#include "base/clock.h"
#include "store/store.h"

typedef struct {
	char *target, *thread;
	gint64 head, tail; /* the first place, and the next free one */
	/* Of the first message. */
	char *id;
	Time since, due;
	int part, failures;
	bool unsure;  /* that part may have arrived */
	Time indexed; /* due, as it was loaded */
} Lane;

/* An empty lane if there is none. */
Lane *lane_load(const Table *table, const char *target, const char *thread);
void lane_save(Store *store, Lane *lane);
void lane_free(Lane *lane);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lane, lane_free)

/* Both save it. An urgent message makes its lane due at once, ahead of the others. */
void lane_push(Store *store, Lane *lane, const char *id, Time now, bool urgent);
void lane_pop(Store *store, Lane *lane);

/* The target's lane that is due first, or NULL. */
Lane *lane_first(const Table *table, const char *target);

/* The names of the targets that have lanes. */
json_t *lane_targets(const Table *table);

/* Whether the target's next lane has failed so often that a person should look. */
bool lane_is_stuck(const Table *table, const char *target);

/* Makes the lanes of a channel and a thread due at once. NULL for either is all. */
void lanes_hurry(Store *store, const char *channel, const char *thread);

/* Moves the next try of each lane that has failed. */
void lanes_shift(Store *store, GTimeSpan step);
