/*
 * blockers.h - why a thread is held: the one answer, for the daemon and the commands.
 */
#pragma once

#include "state/thread_row.h"

typedef enum {
	BLOCKED_DESK_PAUSED = 1 << 0,
	BLOCKED_THREAD_PAUSED = 1 << 1,
	BLOCKED_TIMER_PAUSED = 1 << 2,
	BLOCKED_BY_MODEL = 1 << 3, /* it is down or locked out, until not_before */
	BLOCKED_BY_LIMIT = 1 << 4, /* of the run, the thread or its timer */
	BLOCKED_BY_DAY_BUDGET = 1 << 5,
	BLOCKED_BY_TRANSCRIPT = 1 << 6, /* it cannot be read */
	BLOCKED_BY_LOGIN = 1 << 7,

	BLOCKED_PAUSED =
	    BLOCKED_DESK_PAUSED | BLOCKED_THREAD_PAUSED | BLOCKED_TIMER_PAUSED,
	/* A new event does not get the thread going again. */
	BLOCKED_STALLED = BLOCKED_BY_MODEL | BLOCKED_BY_LIMIT | BLOCKED_BY_TRANSCRIPT,
} Blocker;

/*
 * Every Blocker that applies; 0 if the thread runs, may run, or waits by its own choice.
 * today is the desk's date (%F), or NULL to leave the day's budget out.
 */
unsigned thread_blockers(const Table *table, const ThreadRow *row, const char *today);
