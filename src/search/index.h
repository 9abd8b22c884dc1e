/*
 * index.h - the search cache: one SQLite file that may be deleted at any time.
 *
 * Whoever has it open, daemon or command, has it alone. Its first error sticks,
 * and makes all later statements do nothing, so that only index_commit() needs
 * checking.
 */
#pragma once

#include "base/layout.h"
#include "search/chunk.h"
#include "search/documents.h"
#include "search/sources.h"
#include "search/tokenizer.h"

typedef struct {
	const Sources *sources;
	const int *stop;          /* another thread sets it to have long work end early */
	Conversions *conversions; /* without it, documents are left for another time */
	Tokenizer *tokenizer;
	bool damaged; /* the error is one that a new file would not have */

	int lock;
	sqlite3 *db;
	GHashTable *statements;
	GError *error;
} Index;

/* Waits for its turn, and begins a transaction. stop may be NULL. */
Index *index_open(const Sources *sources, const int *stop);

/* Drops what was not committed. */
void index_close(Index *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Index, index_close)

/* Deletes the file, and with it the error, and starts an empty one. */
void index_reset(Index *index);

/* Ends the transaction and begins another. */
bool index_commit(Index *index, GError **err);

/* Whether to give up: it failed, or was asked to stop. */
bool index_halted(const Index *index);

/*
 * The statement for sql, which is a constant, bound to arguments as types lists
 * them: i for a gint64, s for a string, b for a GBytes. They must outlive its use.
 */
sqlite3_stmt *index_query(Index *index, const char *sql, const char *types, ...);
bool index_step(Index *index, sqlite3_stmt *statement);

/* Runs a statement that has no rows, or one: then this is its first column, else 0. */
#define index_run(index, ...) index_first(index, index_query(index, __VA_ARGS__))
gint64 index_first(Index *index, sqlite3_stmt *statement);

/* "" for NULL. Valid until the next step. */
const char *column_text(sqlite3_stmt *row, int column);

/* A chunk's text as it is stored, and back; "" if it is damaged, which is an error. */
GBytes *chunk_text_pack(const char *text);
char *column_chunk_text(Index *index, sqlite3_stmt *row, int column);

/* Remembers a fact about the index as a whole. */
bool index_setting_is(Index *index, const char *key, const char *value);
void index_set(Index *index, const char *key, const char *value);
