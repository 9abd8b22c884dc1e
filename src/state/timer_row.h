/*
 * timer_row.h - what the store knows of each timer.
 *
 *	timer/NAME            a TimerRow
 *	timer-slots/NAME/N    {fate, first, last, count, thread}: its latest records
 *	timer-run/THREAD/NAME {record}: a firing whose thread has not ended
 *	timer-queue/...       {name, time}: one for each timer that waits for something
 *
 * The queues are indexes, so that nothing needs to be held in memory, and what
 * is due next is the first row of one. Writes are part of the caller's transaction.
 */
#pragma once

#include "store/store.h"
#include "timers/plan.h"

#define LEDGER_RECORDS 100

typedef enum {
	QUEUE_NONE,
	QUEUE_DUE,    /* in order of their next slots */
	QUEUE_CHECK,  /* a slot waits for its when: */
	QUEUE_PAUSED, /* by command */
	QUEUE_GONE,   /* in order of when they may be forgotten */
} Queue;

/* A firing apart from the schedule. These numbers are on disk. */
typedef enum {
	EXTRA_NONE = 0,
	EXTRA_POSTPONED = 1, /* a slot that waits for the previous thread to end */
	EXTRA_LATE = 2,      /* the same, once it has */
	EXTRA_BY_COMMAND = 3,
} ExtraFiring;

typedef struct {
	char *name;
	Cursor cursor;
	Time fired;     /* when it last did */
	char *thread;   /* that it last fired into, or NULL */
	gint64 runs;    /* the count that review: saw then */
	gint64 records; /* how many it ever had */
	char *place;    /* its key in a queue, or NULL */
	ExtraFiring extra;
	Time extra_slot;
} TimerRow;

/* A timer that is not known has an empty row. */
TimerRow *timer_row_get(const Table *table, const char *name, Zones *zones);
void timer_row_free(TimerRow *row);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TimerRow, timer_row_free)

bool timer_row_has(const Table *table, const char *name);

/* The key of a timer's file as it was last read, and its fields; NULL if it is bad or
 * gone. */
#define TIMER_FILE_ROWS "timer-file/"
json_t *timer_row_fields(const Table *table, const char *name);
/* The names of the first limit that have a row; 0 is all. */
GPtrArray *timer_row_names(const Table *table, size_t limit);

/* Stores a row, and moves it to a queue; time is its place in an ordered one. */
void timer_row_put(Store *store, TimerRow *row, Queue queue, Time time);

/* Removes every trace of a timer. */
void timer_row_forget(Store *store, const TimerRow *row);

/* The first limit (0 is all) Rows of a queue, each {name, time}. */
GPtrArray *timer_row_queue(const Table *table, Queue queue, size_t limit);

/* What fires next: up to limit of {name, next}, soonest first. next is a Time. */
json_t *timer_row_upcoming(const Table *table, size_t limit);

/*
 * Records slots, in the last record if they share its fate and have no thread.
 * The row is then to be put.
 */
void timer_row_record(
    Store *store, TimerRow *row, const Slots *slots, const char *thread);

/* Adds the exit status and stderr of a when: to the last record. */
void timer_row_explain(Store *store, const TimerRow *row, int status, const char *errors);

/* Notes a slot that is to fire once the timer's running thread has ended. */
void timer_row_postpone(Store *store, TimerRow *row, Time slot);

/* When a timer is next due, or 0. */
Time timer_row_next(const Table *table, const char *name);

/* Whether the timer's last firing is still FATE_FIRED. */
bool timer_row_is_running(const Table *table, const TimerRow *row);

/*
 * Gives the firings that are still running in a thread their final fate. Returns the
 * names of the timers that have postponed a slot for it.
 */
json_t *timer_row_close(Store *store, const char *thread, Fate fate);

/* A timer's records, oldest first, as Rows. */
GPtrArray *timer_row_records(const Table *table, const char *name);
Slots slots_from_json(const json_t *record);
