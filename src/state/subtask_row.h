/*
 * subtask_row.h - the threads that a thread has started, until each has reported.
 *
 *	subtask/PARENT/CHILD   {thread, debt}: what the parent owed when it started the
 *child
 */
#pragma once

#include "base/debt.h"
#include "store/store.h"

void subtask_row_put(Store *store, const char *parent, const char *child, Debt debt);

/* Deletes the row, and gives its debt. False if there was none. */
bool subtask_row_take(Store *store, const char *parent, const char *child, Debt *debt);

/* The names of a thread's sub-tasks. */
json_t *subtask_row_children(const Table *table, const char *parent);
