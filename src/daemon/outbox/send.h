/*
 * send.h - tell the owner something, as part of the caller's transaction.
 */
#pragma once

#include "daemon/outbox/dispatch.h"

/* Gives it an id and a time, redacts it, and dispatches it. */
Dispatched messages_send(Desk *desk, const Message *message);

/* Answers one person at once, at a target of outbox/lane.h. The model is not told. */
void messages_tell(Desk *desk, const char *target, const char *thread, const char *text);

/*
 * The daemon's own words, on stderr too. With a cause, which names the trouble
 * ("config", "timer/digest"), the same words are not said again, even after a
 * restart, until messages_all_clear(). thread and cause may be NULL.
 */
void messages_notice(Desk *desk, const char *thread, const char *cause,
    const char *format, ...) G_GNUC_PRINTF(4, 5);
void messages_all_clear(Desk *desk, const char *cause);
bool messages_has_told(const Desk *desk, const char *cause);
