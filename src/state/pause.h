/*
 * pause.h - what the owner has paused by command.
 *
 *	paused/desk, paused/thread/NAME, paused/timer/NAME   the time of the command
 */
#pragma once

#include "base/clock.h"
#include "store/store.h"

typedef enum {
	PAUSE_DESK,
	PAUSE_THREAD,
	PAUSE_TIMER,
} PauseScope;

/* name is the thread's or the timer's, and NULL for the desk. */
void pause_set(Store *store, PauseScope scope, const char *name, Time now);
void pause_clear(Store *store, PauseScope scope, const char *name);

/* False for a thread or timer whose name is NULL. */
bool pause_is_set(const Table *table, PauseScope scope, const char *name);

size_t pause_count(const Table *table, PauseScope scope);
