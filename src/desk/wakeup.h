/*
 * wakeup.h - the word that a sleeping desk leaves, of when to start it again.
 *
 *	spool/asleep --any daemon starts--> spool/awake --it leaves idle--> spool/asleep
 *
 * The file is a Wakeup, as JSON. A desk needs no process while that file is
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
} Wakeup;

/* Safe on another's desk. */
Wakeup wakeup_read(int root);
void wakeup_clear(Wakeup *wakeup);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Wakeup, wakeup_clear)

/* Whether the desk needs a daemon. */
bool wakeup_is_due(const Wakeup *wakeup, int root, Time now);

/* Unsynced: if it is lost or torn, the desk is merely woken. */
bool wakeup_leave(const Wakeup *wakeup, int root, GError **err);

/* False if the desk was not asleep. */
bool wakeup_withdraw(int root);
