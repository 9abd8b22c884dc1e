/*
 * delivery.h - a message from its release until every target has taken or refused it.
 *
 * It enters the sent log when the first of the owner's channels has taken it, and
 * never otherwise. If any target fails it ends in dead/, marked with those that did
 * not, so that a second attempt leaves them alone.
 *
 *	outbox-delivery/ID             {left, delivered, reasons, resumed, repeat}
 *	outbox-until/heard/CH/THREAD   the owner has lately spoken there
 *	outbox-until/broken/TARGET     the owner has been told that it fails
 *
 * All of it is part of the caller's transaction.
 */
#pragma once

#include "daemon/outbox/queue_file.h"

/* Rows whose value is the time at which they lapse. */
#define OUTBOX_UNTIL "outbox-until/"
bool delivery_holds(const Desk *desk, const char *key);

/*
 * queued is the message's file in queue/, or NULL if it has none yet. An awaited
 * message answers the owner. Returns whether anything is left for the senders.
 */
bool delivery_begin(
    Desk *desk, const Message *message, const QueueFile *queued, bool awaited);

bool delivery_is_under_way(const Desk *desk, const char *id);

/* Whether an earlier delivery, which ended in dead/, may have left something there. */
bool delivery_is_repeat(const Desk *desk, const char *id);

/* Records a target's final result: reason is NULL if it took the message. */
void delivery_settle(
    Desk *desk, const char *id, const char *target, const char *reason, bool unsure);

/* For a day, what answers the owner in this thread goes to this channel too. */
void delivery_heard(Desk *desk, const char *channel, const char *thread);

/* The targets that a message would go to now. */
json_t *delivery_targets(Desk *desk, const Message *message, bool awaited);

/* Tells the owner and the model that a target took a message, but not one of its files.
 */
void delivery_file_refused(Desk *desk, const char *target, const char *thread,
    const char *path, const char *reason);
