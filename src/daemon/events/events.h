/*
 * events.h - accept an event, exactly once, and queue it for its thread.
 *
 *	seen/DIGEST         until when an id is a repeat
 *	batch/THREAD        until when followers wait
 *	event/THREAD/UID    an event in hand
 */
#pragma once

#include "base/event.h"
#include "daemon/desk/desk.h"

/*
 * Part of the caller's transaction. Secrets are redacted, and a large body is
 * cut to head, tail and a path. False if it is a repeat, which is counted.
 */
bool events_accept(Desk *desk, const Event *event);

/* A uid that sorts after all that were given out before. */
char *events_new_uid(Desk *desk);

/* Queues an event that was accepted before, with its uid and thread. */
void events_queue(Desk *desk, const Event *event);

/* The first limit (0 is all) events in hand for a thread, as Rows. */
GPtrArray *events_of(const Desk *desk, const char *thread, size_t limit);

/* The row of one, or NULL. */
json_t *events_get(const Desk *desk, const char *thread, const char *uid);

/* Lets go of an event, and deletes its file if it has one. */
void events_finish(Desk *desk, const Event *event);

/* Tells the owner of a high-priority event, as it is and once, because no model will
 * soon. */
void events_forward(Desk *desk, const Event *event, const char *why);

/* The same for each event in hand for a thread or, with NULL, for any. */
void events_forward_all(Desk *desk, const char *thread, const char *why);

/* Opens a thread's batch window; and when it closes, or 0. */
void events_open_window(Desk *desk, const char *thread, GTimeSpan batch);
Time events_window(const Desk *desk, const char *thread);

/* Deletes the rows that have expired, at most once an hour. */
void events_sweep(Desk *desk);

/* Whether a thread waits for this key. */
bool events_is_awaited(Desk *desk, const char *key);
