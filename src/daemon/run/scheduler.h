/*
 * scheduler.h - which thread runs next, and which sleep.
 *
 * Up to `workers` threads run at once, each in a Run. All others are only a ThreadRow.
 */
#pragma once

#include "base/event.h"
#include "daemon/desk/desk.h"
#include "state/thread_row.h"

typedef struct Run Run;

/* Whether a thread has events in hand, runs, or waits. */
bool scheduler_is_active(Desk *desk, const char *thread);

/* An event has been queued for its thread. */
void scheduler_wake(Desk *desk, const Event *event);

/* Ends a thread's wait for a key that has come, and returns the wait's debt. */
Debt scheduler_end_wait(Desk *desk, const char *thread, const char *key);

/* Starts what can start, once the current callback has returned. */
void scheduler_kick(Desk *desk);

/* Suspends the runs that a pause, or the daemon's leaving, forbids. */
void scheduler_interrupt(Desk *desk);

/* Lets the threads under one hold, or with NO_HOLD under any, try again. */
void scheduler_release(Desk *desk, Hold hold);

/* The owner's answer about a limit of one thread. */
void scheduler_verdict(Desk *desk, Hold hold, bool approved);

/* The rows of one thread, one timer's threads or, with neither, all. */
GPtrArray *scheduler_select(const Desk *desk, const char *thread, const char *timer);

/* Ends the back-offs and holds of the threads that scheduler_select() finds. */
void scheduler_retry(Desk *desk, const char *thread, const char *timer);

/* The rest is for runs. */

/* The thread's Run, if it is in memory. */
Run *scheduler_find(const Desk *desk, const char *thread);

/*
 * The same, loaded if need be. NULL if its transcript cannot be read: then the owner is
 * told, and the thread waits.
 */
Run *scheduler_open_run(Desk *desk, const char *thread);

/* Saves a row, and sees to it that it runs when it may. */
void scheduler_place(Desk *desk, ThreadRow *row);

/* Queues the row, unsaved, if its thread has events in hand. */
bool scheduler_requeue(Desk *desk, ThreadRow *row);

/* The run takes a worker, if need be one too many. */
void scheduler_acquire_worker(Run *run);

/*
 * The run has stopped: its worker is free, and it leaves memory once that is published.
 */
void scheduler_release_worker(Run *run);

/*
 * Has a thread's next run start a fresh session, without the updates that the owner has
 * not answered. Its waits and requests stay.
 */
void scheduler_renew(Desk *desk, const char *thread);
