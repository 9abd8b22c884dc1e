/*
 * context.h - what the agent knows in every run, without asking.
 *
 * Stamped and private items are only counted: see base/labels.h. Nothing here takes
 * longer on the main loop as the number of notes grows.
 */
#pragma once

#include "base/labels.h"
#include "base/message.h"
#include "daemon/desk/desk.h"
#include "memory/note_index.h"

/* These three are cached, and valid until the loop turns. */

/* The instructions, and after them the pinned notes. */
const char *context_instructions(Desk *desk);
/* The indexes of notes, open tasks and skills, under headings; "" if there are none. */
const char *context_indexes(Desk *desk, bool tainted);
const NoteIndex *context_notes(Desk *desk);

/* Changes whenever either text would. */
guint context_version(Desk *desk);

/* Updates the indexes for a file that this transaction changes, before it is on disk. */
void context_changed(Desk *desk, const char *path);

/* Lines for the latest entries of the sent log, as sent_render() gives them. */
char *context_sent(Desk *desk, Labels labels, const json_t *known, bool *personal);
