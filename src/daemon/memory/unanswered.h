/*
 * unanswered.h - what the owner was sent unasked, and may be about to answer.
 *
 * "Yes, do that" can arrive in any thread. So the latest few updates and questions are
 * kept whole until the owner next writes. Writes are part of the caller's transaction.
 */
#pragma once

#include "base/message.h"
#include "daemon/desk/desk.h"

/* The message has reached the owner. */
void unanswered_add(Desk *desk, const Message *message);

/*
 * Removes and returns those that were sent until then, oldest first, as
 * {id, at, thread, text, request, tainted, private, personal}. A closed question is left
 * out.
 */
json_t *unanswered_take(Desk *desk, Time until);

/* A delivered message in the same form, while the outbox still has it; else NULL. */
json_t *unanswered_recall(Desk *desk, const char *id);

/* The topics of today's latest updates, as {topic, tainted, private}; or NULL. */
json_t *unanswered_topics(Desk *desk);
