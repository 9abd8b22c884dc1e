/*
 * scheduler.h - which thread runs next, and which sleep.
 *
 *	thread/NAME   {name, state, since, reason, until, key, requests} while it has work
 *or waits
 */
#pragma once

#include "desk/desk.h"

/* Whether a thread has events in hand, runs, or waits. */
bool scheduler_is_active(Desk *desk, const char *thread);
