/*
 * context.h - what the agent knows in every run, without asking.
 *
 *	recall/shelved   the paths in the note index, if the desk is a large one
 *	sent/ID          an entry of the sent log, until it is in its file
 *
 * A clean thread sees stamped items only by a short name. Nothing here takes
 * longer on the main loop as the number of notes grows.
 */
#pragma once

#include "base/message.h"
#include "daemon/desk/desk.h"

/* Both are cached, and valid until the loop turns. */
const char *context_instructions(Desk *desk);

/* The indexes of notes, open tasks and skills, under headings; "" if there are none. */
const char *context_indexes(Desk *desk, bool tainted);

/* Changes whenever either of the above would. */
guint context_version(Desk *desk);

/* Updates the indexes for a file that this transaction changes, before it is on disk. */
void context_changed(Desk *desk, const char *path);

/* A remark on a note that text, which is meant for path, repeats or may contradict. */
char *context_compare(Desk *desk, const char *path, const char *text);

/* The latest entries of the sent log, under a heading; "" if there are none. */
char *context_sent(Desk *desk, bool tainted);
