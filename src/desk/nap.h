/*
 * nap.h - leave when idle, and say when to be started again.
 *
 *	spool/asleep --any daemon starts--> spool/awake --it leaves idle--> spool/asleep
 *
 * The file is {due, print, figures}: the earliest alarm, the print of the doors as
 * the daemon last knew them, and its overview. A desk needs no process while that
 * file is spool/asleep, is not due, and has the print that the doors have. So a
 * crash leaves the desk wanting a daemon, and so does a file that came too late.
 */
#pragma once

#include <signal.h>

#include "desk/desk.h"

/*
 * "Others wait for your place": leave once idle or, after a turn, once the runs
 * under way are done. Start a daemon with it blocked, and it cannot come too early.
 */
#define NAP_SIGNAL SIGUSR1

typedef struct {
	bool asleep;
	Time due; /* 0 is never */
	guint64 print;
	json_t *figures; /* owned; may be NULL, and may hold anything */
} Nap;

/* Safe on another's desk. */
Nap nap_read(int root);
void nap_clear(Nap *nap);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Nap, nap_clear)

/* Whether the desk needs a daemon. */
bool nap_is_over(const Nap *nap, int root, Time now);

/* For a desk at rest that is about to leave; it may find that there is work after all. */
void nap_prepare(Desk *desk);

/* For a desk that was still at rest after nap_prepare(), or is leaving in any case. */
void nap_begin(Desk *desk);
