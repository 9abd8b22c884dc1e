/*
 * sleep_file.h - what a desk with no daemon leaves, to say when to start one.
 *
 *	spool/asleep --any daemon starts--> spool/awake --it leaves idle--> spool/asleep
 *
 * The file is a SleepFile, as JSON. A desk needs no process while that file is
 * spool/asleep, is not due, and has the fingerprint of the watched folders. So after
 * a crash, or a file that came just too late, the desk still asks for a daemon.
 */
#pragma once

#include "base/clock.h"
#include "base/json.h"

typedef struct {
	bool asleep;
	Time due;            /* the earliest alarm; 0 is never */
	Time ran;            /* when it last fell asleep after a run */
	guint64 fingerprint; /* of the watched folders, as the daemon last knew them */
	json_t *figures;     /* its overview; owned, may be NULL, and may hold anything */
} SleepFile;

/* Follows no symlink, so root may read another user's desk. */
SleepFile sleep_file_read(int root);
void sleep_file_clear(SleepFile *file);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SleepFile, sleep_file_clear)

/* Whether the desk needs a daemon. */
bool sleep_file_is_due(const SleepFile *file, int root, Time now);

/* Writes the file unsynced: if it is lost or torn, the desk is merely woken. */
bool sleep_file_leave(const SleepFile *file, int root, GError **err);

/* False if the desk was not asleep. */
bool sleep_file_withdraw(int root);
