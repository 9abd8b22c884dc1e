/*
 * carry_over.h - all of a thread that outlives a compaction, as JSON.
 *
 * It goes into the record that begins the next session, so that a transcript can be read
 * from there. A new member of Thread needs a row in carry_over.c.
 */
#pragma once

#include "agent/thread.h"

/* Of the lists that only grow, such as the owner's words, it keeps the latest part. */
json_t *carry_over_take(const Thread *thread);

/* For a new Thread, which keeps references into carried. */
void carry_over_restore(Thread *thread, json_t *carried);
