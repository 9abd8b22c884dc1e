/*
 * cancel.h - end a thread's work at the owner's word, with its sub-tasks and jobs.
 */
#pragma once

#include "daemon/desk/desk.h"

/* Cancels one thread, one timer's threads or, with neither, all. */
void cancel_threads(Desk *desk, const char *thread, const char *timer);

/*
 * Ends a thread's stop_target(), and withdraws its requests. Its waits and other events
 * stay.
 */
void cancel_current_work(Desk *desk, const char *thread);
