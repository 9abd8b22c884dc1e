/*
 * idle_exit.h - leave when idle, or when others wait, with word of when to come back.
 *
 * Only a daemon that has an idle time does so; any other just withdraws the word
 * (state/sleep_file.h) that the last one left.
 */
#pragma once

#include <signal.h>

#include "daemon/desk/desk.h"

/*
 * "Others wait for your place": leave once idle or, after a turn, once the runs
 * under way are done. Start a daemon with it blocked, and it cannot come too early.
 */
#define NAP_SIGNAL SIGUSR1

/* For a desk at rest that is about to leave; it may find that there is work after all. */
void idle_exit_prepare(Desk *desk);

/* For a desk that was still at rest after idle_exit_prepare(), or is leaving in any case.
 */
void idle_exit_begin(Desk *desk);
