/*
 * thread_row.h - all that is known of a thread without reading its transcript.
 *
 *	thread/NAME        the row, while the thread has work or waits
 *	wake/TIME/NAME     an index of the times at which something is due
 *	await/KEY/NAME     an index of the keys that are waited for
 */
#pragma once

#include "agent/state.h"
#include "base/clock.h"
#include "state/hold.h"
#include "state/wait.h"

/* These numbers are on disk: never change or reuse one. */
typedef enum {
	RANK_OWNER = 0,
	RANK_HIGH = 1,
	RANK_NORMAL = 2,
	RANK_LOW = 3,
	RANK_COUNT,
} Rank;

typedef struct {
	char *name;
	State state;
	Time since;
	char *reason; /* for a person */
	char *timer;  /* whose thread it is */
	gint64 rank;

	/* Why work that is in hand does not go on. */
	bool interrupted; /* its run has begun, and not ended */
	Time not_before;
	Hold hold;        /* set by thread_row_set_hold() */
	char *hold_text;  /* what hold borrows its name from */
	bool granted;     /* the owner has raised that limit */
	gint64 failures;  /* of model calls, in a row */
	gint64 suspected; /* crashes that it was running in, since it last got further */
	gint64 crashes;   /* those in which it ran alone */

	json_t *waits; /* see wait.h; never NULL */

	/* As the indexes have it. */
	Time indexed_wake;
	json_t *indexed_keys;
} ThreadRow;

/* In STATE_NEW if the thread has none. */
ThreadRow *thread_row_load(const Table *table, const char *thread);

void thread_row_free(ThreadRow *row);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThreadRow, thread_row_free)

/* The rows in any of these states, a set of STATE_BIT()s. The rest are not parsed. */
#define STATE_BIT(state) (1U << (state))
#define ANY_STATE (~0U)
GPtrArray *thread_row_list(const Table *table, unsigned states);

/* Counts the threads in each state, and returns the first few rows of each. */
GPtrArray *thread_row_census(
    const Table *table, const size_t few[STATE_COUNT], size_t counts[STATE_COUNT]);

bool thread_row_exists(const Table *table, const char *thread);

/* When its first wait is due, or 0; and the first key that it waits for, or NULL. */
Time thread_row_until(const ThreadRow *row);
const char *thread_row_key(const ThreadRow *row);

/* In a final state it is deleted. */
void thread_row_save(Store *store, ThreadRow *row);

void thread_row_set(ThreadRow *row, State state, Time now, const char *reason);

void thread_row_set_hold(ThreadRow *row, Hold hold);

/* Sets one of its strings to a copy of value. */
void thread_row_set_text(char **member, const char *value);

/* The names of the threads that wait for this key. */
json_t *thread_row_waiters(const Table *table, const char *key);

/* The names of a few threads that wait for a key or a time: about limit of each. */
json_t *thread_row_some_waiting(const Table *table, size_t limit);
/* The earliest time at which a row is due, or 0; and that thread's name. */
Time thread_row_first_wake(const Table *table, char **thread);
