#include "search/index.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <zlib.h>

#include "base/error.h"
#include "base/file.h"

#define INDEX_FILE CACHE_DIR "/search.db"

/* Raise it when the schema, or the way text becomes terms or passages, changes. */
#define INDEX_VERSION 3

#define PACKING_LEVEL 4

/* The most that zlib can make of one byte. */
#define MOST_INFLATION 1032

/*
 * terms only says which chunks have a term: the few that are worth a closer look
 * are read again, which is quicker than keeping every position. A vector belongs
 * to a text, not to a chunk, so that it survives an edit elsewhere in the file. Texts are
 * most of the file, so they are compressed; small pages waste little around them.
 */
static const char schema[] =
    "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT);"
    "CREATE TABLE files (path TEXT PRIMARY KEY, stamp, seam, offset, lines, session,"
    "  tainted, private) WITHOUT ROWID;"
    "CREATE TABLE chunks (id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT, line INT,"
    "  kind INT, trust INT, date INT, valid_from INT, expires INT, digest INT, text);"
    "CREATE INDEX chunks_by_path ON chunks (path, line);"
    "CREATE INDEX chunks_by_date ON chunks (date);"
    "CREATE INDEX chunks_by_digest ON chunks (digest, kind);"
    "CREATE VIRTUAL TABLE terms USING fts5 (list, content='', detail=none, columnsize=0,"
    "  tokenize=\"ascii tokenchars '+'\");"
    "CREATE TABLE vectors (digest INTEGER PRIMARY KEY, passages BLOB);"
    "CREATE TRIGGER unused AFTER DELETE ON chunks"
    "  WHEN NOT EXISTS (SELECT 1 FROM chunks WHERE digest = old.digest)"
    "  BEGIN DELETE FROM vectors WHERE digest = old.digest; END;"
    "PRAGMA user_version = " G_STRINGIFY(INDEX_VERSION);

static bool
check(Index *index, int code)
{
	if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
		return true;
	index->damaged =
	    code != SQLITE_FULL && code != SQLITE_NOMEM && code != SQLITE_BUSY;
	return fail(
	    &index->error, EX_IOERR, INDEX_FILE ": %s", sqlite3_errmsg(index->db));
}

static void
execute(Index *index, const char *sql)
{
	if (!index->error)
		check(index, sqlite3_exec(index->db, sql, NULL, NULL, NULL));
}

static bool
take_lock(Index *index)
{
	int root = index->sources->root;
	if (!file_make_dirs(root, CACHE_DIR, &index->error))
		return false;
	index->lock = openat(root, CACHE_DIR, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	while (index->lock >= 0 && !index_halted(index)) {
		if (flock(index->lock, LOCK_EX | LOCK_NB) == 0)
			return true;
		if (errno != EWOULDBLOCK)
			break;
		g_usleep(2 * G_TIME_SPAN_MILLISECOND);
	}
	return fail_errno(&index->error, "lock " CACHE_DIR);
}

/* Create the file ourselves, since SQLite would make it readable by all. */
static bool
create_file(Index *index)
{
	int root = index->sources->root;
	if (file_exists(root, INDEX_FILE))
		return true;
	autoclose int fd = openat(root, INDEX_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	return fd >= 0 || fail_errno(&index->error, "create " INDEX_FILE);
}

static void
connect_db(Index *index)
{
	g_autofree char *path = g_build_filename(index->sources->path, INDEX_FILE, NULL);
	if (!create_file(index) ||
	    !check(index,
	        sqlite3_open_v2(
	            path, &index->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)))
		return;
	execute(index,
	    "PRAGMA page_size = 1024; PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL;"
	    "PRAGMA temp_store = MEMORY; BEGIN");
	if (index_run(index, "PRAGMA user_version", "") != INDEX_VERSION)
		execute(index, schema); /* over another version's, this fails as damage */
	if (!index->error && !(index->tokenizer = tokenizer_new(index->db)))
		fail(&index->error, EX_UNAVAILABLE, "this SQLite was built without FTS5");
}

static void
disconnect_db(Index *index)
{
	g_clear_pointer(&index->tokenizer, tokenizer_free);
	g_hash_table_remove_all(index->statements);
	sqlite3_close(g_steal_pointer(&index->db));
	g_clear_error(&index->error);
	index->damaged = false;
}

static void
statement_free(void *statement)
{
	sqlite3_finalize(statement);
}

Index *
index_open(const Sources *sources, const int *stop)
{
	Index *index = g_new(Index, 1);
	*index = (Index){ .sources = sources,
		.stop = stop,
		.lock = -1,
		.statements = g_hash_table_new_full(NULL, NULL, NULL, statement_free) };
	if (take_lock(index))
		connect_db(index);
	return index;
}

void
index_close(Index *index)
{
	disconnect_db(index);
	g_hash_table_unref(index->statements);
	close_fdp(&index->lock);
	g_free(index);
}

void
index_reset(Index *index)
{
	disconnect_db(index);
	unlinkat(index->sources->root, INDEX_FILE "-journal", 0);
	unlinkat(index->sources->root, INDEX_FILE, 0);
	if (file_make_dirs(index->sources->root, CACHE_DIR, &index->error))
		connect_db(index);
}

bool
index_commit(Index *index, GError **err)
{
	execute(index, "COMMIT; BEGIN");
	if (index->error)
		g_propagate_error(err, g_error_copy(index->error));
	return !index->error;
}

bool
index_halted(const Index *index)
{
	return index->error || (index->stop && g_atomic_int_get(index->stop));
}

static void
bind_arguments(sqlite3_stmt *statement, const char *types, va_list args)
{
	for (int i = 0; types[i]; i++) {
		if (types[i] == 'i') {
			sqlite3_bind_int64(statement, i + 1, va_arg(args, gint64));
		} else if (types[i] == 's') {
			sqlite3_bind_text(
			    statement, i + 1, va_arg(args, const char *), -1, NULL);
		} else {
			size_t size = 0;
			const void *bytes =
			    g_bytes_get_data(va_arg(args, GBytes *), &size);
			sqlite3_bind_blob64(statement, i + 1, bytes, size, NULL);
		}
	}
}

sqlite3_stmt *
index_query(Index *index, const char *sql, const char *types, ...)
{
	if (index->error)
		return NULL;
	sqlite3_stmt *statement = g_hash_table_lookup(index->statements, sql);
	if (!statement) {
		if (!check(
		        index, sqlite3_prepare_v2(index->db, sql, -1, &statement, NULL)))
			return NULL;
		g_hash_table_insert(index->statements, (void *)sql, statement);
	}
	sqlite3_reset(statement);
	va_list args;
	va_start(args, types);
	bind_arguments(statement, types, args);
	va_end(args);
	return statement;
}

bool
index_step(Index *index, sqlite3_stmt *statement)
{
	if (index->error)
		return false;
	int code = sqlite3_step(statement);
	return check(index, code) && code == SQLITE_ROW;
}

gint64
index_first(Index *index, sqlite3_stmt *statement)
{
	gint64 value =
	    index_step(index, statement) ? sqlite3_column_int64(statement, 0) : 0;
	sqlite3_reset(statement);
	return value;
}

const char *
column_text(sqlite3_stmt *row, int column)
{
	const char *text = (const char *)sqlite3_column_text(row, column);
	return text ? text : "";
}

/* Its length, and then the text as zlib packs it. */
GBytes *
chunk_text_pack(const char *text)
{
	guint32 length = strlen(text);
	uLongf size = compressBound(length);
	guchar *packed = g_malloc(sizeof length + size);
	memcpy(packed, &length, sizeof length);
	compress2(
	    packed + sizeof length, &size, (const Bytef *)text, length, PACKING_LEVEL);
	return g_bytes_new_take(packed, sizeof length + size);
}

/* SQLite does not notice damage within a value; zlib's checksum does. */
char *
column_chunk_text(Index *index, sqlite3_stmt *row, int column)
{
	const Bytef *packed = sqlite3_column_blob(row, column);
	size_t size = sqlite3_column_bytes(row, column);
	guint32 length = 0;
	if (size > sizeof length)
		memcpy(&length, packed, sizeof length);
	uLongf got = MIN(length, size * MOST_INFLATION);
	g_autofree char *text = g_malloc0(got + 1);
	if (length &&
	    uncompress((Bytef *)text, &got, packed + sizeof length,
	        size - sizeof length) == Z_OK)
		return g_steal_pointer(&text);
	if (!index->error)
		check(index, SQLITE_CORRUPT);
	return g_strdup("");
}

bool
index_setting_is(Index *index, const char *key, const char *value)
{
	return index_run(index, "SELECT 1 FROM settings WHERE key = ? AND value = ?",
	    "ss", key, value);
}

void
index_set(Index *index, const char *key, const char *value)
{
	index_run(index, "REPLACE INTO settings VALUES (?, ?)", "ss", key, value);
}
