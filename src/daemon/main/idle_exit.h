/*
 * idle_exit.h - under a supervisor, exit when idle or when other desks wait.
 *
 * A daemon with an idle time leaves spool/asleep (state/sleep_file.h), which says when
 * to wake it. Any other daemon just removes that file.
 */
#pragma once

#include <signal.h>

#include "daemon/desk/desk.h"

/*
 * "Others wait for your place": leave once idle or, after a time slice, once the runs
 * under way are done. Start a daemon with it blocked, and it cannot come too early.
 */
#define NAP_SIGNAL SIGUSR1

/* Call it on a desk at rest, before it exits. It may find that there is work after all.
 */
void idle_exit_prepare(Desk *desk);

/* Writes spool/asleep, once the loop has ended. */
void idle_exit_begin(Desk *desk);
