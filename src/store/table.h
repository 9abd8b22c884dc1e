/*
 * table.h - the daemon's state: an ordered map from keys to JSON.
 *
 * A key is a path, such as "thread/main", so that a prefix names a collection
 * and the order of keys gives queues and indexes. It holds no control
 * characters: pass outside names through id_escape().
 *
 * Rows live in a snapshot, which is sorted text and is searched where it lies,
 * and in a tree of the changes since. So opening costs nothing per row, and a
 * row that nobody asks for takes no memory.
 */
#pragma once

#include "base/json.h"

typedef struct Table Table;

typedef struct {
	char *key;
	const char *name; /* what follows the prefix */
	json_t *value;
} Row;

/* The caller's own copy, or NULL. */
json_t *table_get(const Table *table, const char *key);
bool table_has(const Table *table, const char *key);

/* The first limit (0 is all) Rows whose keys start with prefix, in order. */
GPtrArray *table_rows(const Table *table, const char *prefix, size_t limit);

/* The values of all those rows, as an array. */
json_t *table_values(const Table *table, const char *prefix);

/* Visits the rows' keys and unparsed values until it returns false. It may not write. */
typedef bool TableVisit(const char *key, const char *value, size_t size, void *data);
void table_scan(const Table *table, const char *prefix, TableVisit *visit, void *data);

size_t table_count(const Table *table, const char *prefix);

void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* The rest is for the store. rows is lines of "KEY\tJSON", sorted. */
Table *table_new(GBytes *rows);

/* A NULL value deletes. */
void table_set(Table *table, const char *key, const char *value);

/* Folds the changes into the snapshot, and returns it. */
GBytes *table_fold(Table *table);

/* Swaps the snapshot for an equal one that lies elsewhere. */
void table_rebase(Table *table, GBytes *rows);
