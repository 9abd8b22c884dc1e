/*
 * dead_letter.h - events that could not be read or handled, and their way back.
 *
 * Each is spool/inbox/dead/UID.NAME, with its reason in UID.NAME.reason.
 *
 *	dead/UID   {file, reason, time, event, resumed}; no event if it could not be read
 */
#pragma once

#include "base/event.h"
#include "base/layout.h"
#include "daemon/desk/desk.h"

/* A file of cur/ that is no event. The owner is told. */
void dead_put_file(Desk *desk, const char *file, const char *reason);

/* An event in hand. Telling the owner is left to the caller. */
void dead_put(Desk *desk, const Event *event, const char *reason);

/* If name is that of a file from dead/, takes its row. */
json_t *dead_take(Desk *desk, const char *name);

/*
 * Stores those of these events again that are still dead, for a run that goes on. Their
 * files stay, since a person may be moving or editing them, and their rows say "resumed".
 */
void dead_resume(Desk *desk, const char *thread, const json_t *uids);

/* The end of name: what the file was called before it went to dead/, if it did. */
const char *dead_own_name(const Desk *desk, const char *name);

/* The names in dead/ of a thread's events, a timer's or, with neither, all of them. */
json_t *dead_files(const Desk *desk, const char *thread, const char *timer);

/* Deletes the rows whose files a person has deleted. */
void dead_sweep(Desk *desk);
