/*
 * job_row.h - the background jobs that have started, and whose end is not yet told.
 *
 *	job/THREAD/NAME   {name, thread, command, dir, started, debt, settings, labels}
 *
 * A job ends with the daemon, so a row that a new daemon finds is of unknown outcome.
 */
#pragma once

#include "base/clock.h"
#include "base/debt.h"
#include "base/thread_settings.h"
#include "store/store.h"

/* Everything is borrowed. */
typedef struct {
	const char *name, *thread, *command;
	const char *dir; /* absolute: where its command, output and status are */
	Time started;
	Debt debt;
	bool tainted, private, personal;
	ThreadSettings settings;
} JobRow;

json_t *job_row_to_json(const JobRow *job);
JobRow job_row_from_json(const json_t *json);

void job_row_put(Store *store, const JobRow *job);
void job_row_delete(Store *store, const JobRow *job);

/* The rows of one thread's jobs or, with NULL, of all. */
json_t *job_rows(const Table *table, const char *thread);

/* The row of the job of this name, or NULL. */
json_t *job_row_find(const Table *table, const char *name);
