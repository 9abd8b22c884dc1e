/*
 * event_row.h - the events that are stored and not yet done.
 *
 * A row's value is event_to_json(), and is read with event_from_json().
 */
#pragma once

#include "base/event.h"
#include "store/store.h"

void event_row_put(Store *store, const Event *event);
void event_row_delete(Store *store, const Event *event);

/* The caller's own copy, or NULL. */
json_t *event_row_get(const Table *table, const char *thread, const char *uid);

/* The first limit (0 is all) Rows of a thread, oldest first. A NULL thread is all. */
GPtrArray *event_rows(const Table *table, const char *thread, size_t limit);

size_t event_row_count(const Table *table);

/* Visits every event, with only one in memory at a time. It may not write. */
typedef void EventVisit(const Event *event, void *data);
void event_row_foreach(const Table *table, EventVisit *visit, void *data);
