/*
 * subtask_row.h - the threads that a thread has started, until it is told of their end.
 *
 *	subtask/PARENT/CHILD   a SubtaskRow
 *	subtask-spend/ROOT     a SharedSpend
 */
#pragma once

#include "base/debt.h"
#include "base/limits.h"
#include "base/thread_settings.h"
#include "store/store.h"

/* Everything is borrowed. */
typedef struct {
	const char *thread;
	const char *group;       /* sub-tasks of one group report together; may be NULL */
	Debt debt;               /* what the parent owed when it started this one */
	ThreadSettings settings; /* the parent's, at that time */
	json_t *report;          /* an Event, once it has ended */
} SubtaskRow;

SubtaskRow subtask_row_from_json(const json_t *json);
void subtask_row_put(Store *store, const char *parent, const SubtaskRow *row);
void subtask_row_delete(Store *store, const char *parent, const char *child);

/* The row of one sub-task, or NULL; and those of all a thread's. */
json_t *subtask_row_get(const Table *table, const char *parent, const char *child);
json_t *subtask_rows(const Table *table, const char *parent);

/* What counts against the one limit of a thread and all its sub-tasks, at any depth. */
typedef struct {
	Spend root; /* as it last stood */
	Spend subtasks;
	Spend granted; /* what the two came to when the owner let a sub-task go on */
} SharedSpend;

/* False, and nothing spent, if there is no row. */
bool shared_spend_get(const Table *table, const char *root, SharedSpend *spend);
void shared_spend_put(Store *store, const char *root, SharedSpend spend);
void shared_spend_delete(Store *store, const char *root);
