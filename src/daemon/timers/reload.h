/*
 * reload.h - keep the store's timers in step with the files in timers/.
 *
 *	timer-file/NAME   {name, stamp, fields}; without fields if the file is bad
 *
 * Timers fire from these rows. So a start reads only the files whose stamps have
 * changed, and while git moves the work tree about, timers keep their last values.
 * All of it is part of the caller's transaction.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "state/timer_row.h"

/* The entries of timers/, and those of the timers that were there before. */
GPtrArray *timer_files_entries(Desk *desk);

/* Whether an entry is, by its stamp, as it was last read. */
bool timer_files_is_current(Desk *desk, const char *entry);

/* Reads an entry, which may be gone. A one-off of the agent's that is over is removed. */
void timer_files_read(Desk *desk, const char *entry);

/* A timer's fields; NULL if its file is bad or gone. */
json_t *timer_files_fields(Desk *desk, const char *name);

/* {name: fields} for the good timers. */
json_t *timer_files_all(Desk *desk);

/* How many are the agent's. */
size_t timer_files_count_agents(Desk *desk);

/* Turns a timer off or on, as its file and the owner's commands say. */
void timer_files_hold(Desk *desk, TimerRow *timer_row);

/* Stores a row, in the queue of what it now waits for. */
void timer_files_put(Desk *desk, TimerRow *timer_row);
