/*
 * timers.h - put an event in its thread when a timer is due.
 *
 * Whether the owner paused one by command is the row "paused/timer/NAME".
 */
#pragma once

#include "desk/desk.h"

/* A thread that this timer started has ended: completed, failed or cancelled. */
void timers_thread_ended(
    Desk *desk, const char *timer, const char *thread, const char *state);
