/*
 * held_row.h - the updates that wait for the quiet hours to end, or for the digest.
 *
 *	outbox-held/ID       {topic, timer, timed, tainted, private}
 *	outbox-topic/TOPIC   the id of the one that is held on a topic, in any letter case
 */
#pragma once

#include "base/message.h"
#include "store/store.h"

void held_row_put(Store *store, const Message *message);

/* Deletes a message's rows, if it has any. Returns whether it was timed. */
bool held_row_take(Store *store, const char *id);

/*
 * The id of the held message that this one, which has a topic, replaces; or NULL. Two
 * timers' reminders are both owed, whatever topic the model gave them.
 */
char *held_row_outdated_by(const Table *table, const Message *message);

/* The first limit (0 is all) Rows, oldest first. */
GPtrArray *held_rows(const Table *table, size_t limit);
