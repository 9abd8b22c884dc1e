/*
 * recall.h - what the agent knows in every run, without asking.
 *
 * A clean thread sees stamped items only by a short name.
 */
#pragma once

#include "base/message.h"
#include "desk/desk.h"

/* Both are cached, and valid until the loop turns. */
const char *recall_instructions(Desk *desk);

/* The indexes of notes, open tasks and skills, under headings; "" if there are none. */
const char *recall_indexes(Desk *desk, bool tainted);

/* Changes whenever either of the above would. */
guint recall_version(Desk *desk);

/* The latest entries of the sent log, under a heading; "" if there are none. */
char *recall_sent(Desk *desk, bool tainted);

/* Adds a message to the sent log, as part of the caller's transaction. */
void recall_log_sent(Desk *desk, const Message *message);
