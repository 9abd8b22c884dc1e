/*
 * sleep_file.h - the word that a sleeping desk leaves, of when to start it again.
 *
 *	spool/asleep --any daemon starts--> spool/awake --it leaves idle--> spool/asleep
 *
 * The file is a SleepFile, as JSON. A desk needs no process while that file is
 * spool/asleep, is not due, and has the print that the doors have. So a crash
 * leaves the desk wanting a daemon, and so does a file that came too late.
 */
#pragma once

#include "base/clock.h"
#include "base/json.h"

typedef struct {
	bool asleep;
	Time due;        /* the earliest alarm; 0 is never */
	Time ran;        /* when it last fell asleep after a run */
	guint64 print;   /* of the doors, as the daemon last knew them */
	json_t *figures; /* its overview; owned, may be NULL, and may hold anything */
} SleepFile;

/* Safe on another's desk. */
SleepFile sleep_file_read(int root);
void sleep_file_clear(SleepFile *wakeup);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SleepFile, sleep_file_clear)

/* Whether the desk needs a daemon. */
bool sleep_file_is_due(const SleepFile *wakeup, int root, Time now);

/* Unsynced: if it is lost or torn, the desk is merely woken. */
bool sleep_file_leave(const SleepFile *wakeup, int root, GError **err);

/* False if the desk was not asleep. */
bool sleep_file_withdraw(int root);
