/*
 * dispatch.h - decide when each message goes to the owner's channels.
 *
 *	submitted, or dropped in queue/ --+--> delivery.h --> new/, cur/ or dead/
 *	                                  +--> the end of the quiet hours, and round again
 *	                                  +--> the next digest
 *
 * What answers the owner, or has high priority, never waits. What is timed waits only
 * for the quiet hours. A later message on a topic replaces a held one, which is moved
 * to cur/.
 *
 *	outbox-quiet/ID            waits in queue/ for the quiet hours to end
 *	outbox-digest/ID           since when it waits there for the digest
 *	outbox-today               {day, count} of updates
 *	outbox-until/topic/TOPIC   it has been raised
 */
#pragma once

#include "base/message.h"
#include "daemon/desk/desk.h"

typedef enum {
	DISPATCH_DELIVERED,
	DISPATCH_UNDER_WAY,
	DISPATCH_AFTER_QUIET,
	/* The rest wait for the digest. */
	DISPATCH_LOW_PRIORITY,
	DISPATCH_TOPIC_RAISED,
	DISPATCH_OVER_CAP,
} Dispatched;

/* Part of the caller's transaction. What is only for the file channel goes to new/. */
Dispatched dispatch_submit(Desk *desk, const Message *message);

/* When a message that has just been held goes out; 0 if it was not held. */
Time dispatch_release_time(const Desk *desk, Dispatched status);

/* Gives each update that is held its rows of state/held_row.h; format 1 had none. */
void dispatch_index_held(Desk *desk);

/* Tries a thread's dead and delayed messages again now; all of them if it is NULL. */
void dispatch_retry(Desk *desk, const char *thread);

/* Tries a channel's delayed messages again now, since it has been heard from. */
void dispatch_hurry(Desk *desk, const char *channel);
