/*
 * intent_row.h - the record that a tool is about to run, kept until its result is.
 *
 * Each is named by its call's idempotency key.
 */
#pragma once

#include "store/store.h"

typedef struct {
	gint64 tries;
	bool idempotent; /* it may be run again */
	bool doubt;      /* an earlier try may have taken effect */
} Intent;

/* tool and thread, which may be NULL, are only for a person who reads the row. */
void intent_row_put(
    Store *store, const char *call, const char *tool, const char *thread, Intent intent);

/* False if there is none. intent may be NULL. */
bool intent_row_get(const Table *table, const char *call, Intent *intent);

void intent_row_delete(Store *store, const char *call);

size_t intent_row_count(const Table *table);

/* After a restore: each call may have run since the backup, and must not run again. */
void intent_row_doubt_all(Store *store);
