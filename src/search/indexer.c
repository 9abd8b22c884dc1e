#include "search/indexer.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/charset.h"
#include "base/doctype.h"
#include "base/file.h"
#include "base/media.h"
#include "base/text.h"

#define FILE_LIMIT (16 * MIB)
#define USUAL_WORDS 300.0
#define STRONG_DENSITY 0.65

typedef struct {
	Index *index;
	const Secrets *secrets;
	const char *path;
} IndexedFile;

typedef struct {
	GHashTable *counts;
	int total, step;
} TermCounts;

double
term_density(double count, double length)
{
	return count / (count + 1.2 * (0.25 + 0.75 * length));
}

char *
indexer_title(const char *path)
{
	if (source_kind(path) == SOURCE_THREAD)
		return g_strdup("");
	g_autofree char *named = g_str_has_suffix(path, "/SKILL.md")
	    ? g_path_get_dirname(path)
	    : g_strdup(path);
	char *name = strrchr(named, '/'), *dot = strrchr(named, '.');
	if (name && dot > name)
		*dot = '\0';
	return g_utf8_make_valid(name ? name + 1 : named, -1);
}

static void
count_word(const Word *word, void *data)
{
	TermCounts *tally = data;
	int *count = g_hash_table_lookup(tally->counts, word->term);
	if (!count) {
		/* One allocation: the count, then its key. */
		count = g_malloc0(sizeof *count + TERM_SIZE);
		g_hash_table_insert(
		    tally->counts, memcpy(count + 1, word->term, TERM_SIZE), count);
	}
	*count += tally->step;
	tally->total++;
}

/* FTS5 deletes a row by being given its terms again, so these never vary. */
static char *
term_list(Index *index, const char *path, const char *text)
{
	g_autoptr(GHashTable) counts =
	    g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	g_autofree char *title = indexer_title(path);
	TermCounts tally = { counts, 0, 1 };
	tokenize(index->tokenizer, text, strlen(text), count_word, &tally);
	tally.step = CHUNK_SIZE;
	tokenize(index->tokenizer, title, strlen(title), count_word, &tally);

	GString *list = g_string_new(NULL);
	GHashTableIter each;
	g_hash_table_iter_init(&each, counts);
	for (void *term, *count; g_hash_table_iter_next(&each, &term, &count);) {
		g_string_append(list, term);
		bool strong = term_density(*(int *)count, tally.total / USUAL_WORDS) >=
		    STRONG_DENSITY;
		g_string_append(list, strong ? STRONG_MARK " " : " ");
	}
	return g_string_free(list, FALSE);
}

static gint64
digest_of(const void *bytes, size_t size)
{
	g_autofree char *hex = text_digest(bytes, size);
	hex[15] = '\0';
	return g_ascii_strtoll(hex, NULL, 16);
}

static void
add_chunk(const Chunk *chunk, void *data)
{
	const IndexedFile *entry = data;
	Index *index = entry->index;
	if (index->error || text_is_blank(chunk->text))
		return;
	int kind = source_kind(entry->path) | (chunk->private ? SOURCE_PRIVATE : 0) |
	    (chunk->excerpt ? SOURCE_EXCERPT : 0);
	Trust trust = kind == SOURCE_KNOWLEDGE ? TRUST_EXTERNAL : chunk->trust;
	g_autofree char *text = secrets_redact(entry->secrets, chunk->text);
	g_autofree char *terms = term_list(index, entry->path, text);
	g_autoptr(GBytes) packed = chunk_text_pack(text);
	index_run(index, "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	    "siiiiiiib", entry->path, chunk->line, (gint64)kind, (gint64)trust,
	    chunk->date, chunk->valid_from, chunk->expires, digest_of(text, strlen(text)),
	    packed);
	index_run(index, "INSERT INTO terms (rowid, list) VALUES (?, ?)", "is",
	    (gint64)sqlite3_last_insert_rowid(index->db), terms);
}

/* Removes a file's chunks after a line, up to an id. */
static void
remove_chunks(Index *index, const char *path, gint64 line, gint64 id)
{
	sqlite3_stmt *row = index_query(index,
	    "SELECT id, text FROM chunks WHERE path = ? AND line > ? AND +id <= ?", "sii",
	    path, line, id);
	bool any = false;
	for (; index_step(index, row); any = true) {
		g_autofree char *text = column_chunk_text(index, row, 1);
		g_autofree char *terms = term_list(index, path, text);
		index_run(index,
		    "INSERT INTO terms (terms, rowid, list) VALUES ('delete', ?, ?)",
		    "is", (gint64)sqlite3_column_int64(row, 0), terms);
	}
	if (any)
		index_run(index,
		    "DELETE FROM chunks WHERE path = ? AND line > ? AND +id <= ?", "sii",
		    path, line, id);
}

void
indexer_remove(Index *index, const char *path)
{
	remove_chunks(index, path, 0, G_MAXINT64);
	index_run(index, "DELETE FROM files WHERE path = ?", "s", path);
}

/* A file's text, or NULL. *again is set if it is to be tried again, unchanged. */
static char *
read_text(const IndexedFile *entry, int fd, const struct stat *status, bool *again)
{
	const Index *index = entry->index;
	char start[1024];
	ssize_t size = pread(fd, start, sizeof start, 0);
	if (size <= 0)
		return NULL;
	g_autoptr(GBytes) head = g_bytes_new_static(start, size);
	const json_t *converters = index->sources->converters;
	bool knowledge = source_kind(entry->path) == SOURCE_KNOWLEDGE;
	if (knowledge &&
	    (doctype_has_name(converters, entry->path) ||
	        doctype_is_convertible(converters, head, "", entry->path))) {
		*again = !index->conversions;
		return *again ? NULL
		              : conversions_read(index->conversions, index->sources,
		                    entry->path, fd, index->stop, again);
	}
	if (!(knowledge ? charset_is_text(head) : bytes_are_text(head)) ||
	    media_type(start, size) || (size_t)status->st_size > FILE_LIMIT)
		return NULL;
	g_autoptr(GBytes) bytes = file_read_fd(fd, entry->path, FILE_LIMIT, NULL);
	g_auto(Decoded) decoded =
	    bytes ? charset_decode_bytes(bytes, NULL) : (Decoded){ 0 };
	return g_steal_pointer(&decoded.text);
}

/* False if it is to be tried again. */
static bool
read_note(IndexedFile *entry, int fd, const struct stat *status)
{
	bool again = false;
	g_autofree char *text = read_text(entry, fd, status, &again);
	if (!text)
		return !again;
	/* Redact the text before it is chunked, which could split a secret. */
	g_autofree char *redacted = secrets_redact(entry->secrets, text);
	chunk_note(entry->path, redacted, status->st_mtime * G_USEC_PER_SEC,
	    entry->index->sources->zone, add_chunk, entry);
	return true;
}

/* A digest of the bytes before offset, which tells a transcript that has grown from one
 * that was rewritten. */
static gint64
seam_at(int fd, const struct stat *status, gint64 offset)
{
	char before[256];
	gint64 size = MIN(offset, (gint64)sizeof before);
	if (size <= 0 || pread(fd, before, size, offset - size) != size)
		return 0;
	return digest_of(before, size) ^ (gint64)status->st_ino;
}

static Bookmark
bookmark_of(Index *index, const char *path, int fd, const struct stat *status)
{
	sqlite3_stmt *row = index_query(index,
	    "SELECT seam, offset, lines, session, tainted, private FROM files WHERE path = ?",
	    "s", path);
	Bookmark mark = { 0 };
	if (index_step(index, row) &&
	    sqlite3_column_int64(row, 0) ==
	        seam_at(fd, status, sqlite3_column_int64(row, 1)))
		mark = (Bookmark){ sqlite3_column_int64(row, 1),
			sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3),
			sqlite3_column_int(row, 4), sqlite3_column_int(row, 5) };
	sqlite3_reset(row);
	return mark;
}

void
indexer_update(Index *index, const Secrets *secrets, const char *path, gint64 stamp)
{
	IndexedFile entry = { index, secrets, path };
	gint64 last_old = index_run(index, "SELECT max(id) FROM chunks", "");
	Bookmark from = { 0 }, next = { 0 };
	gint64 seam = 0;
	struct stat status;
	autoclose int fd = openat(
	    index->sources->root, path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0) {
		stamp = 0; /* try again next time */
	} else if (source_kind(path) != SOURCE_THREAD) {
		stamp = read_note(&entry, fd, &status) ? stamp : 0;
	} else {
		next = from = bookmark_of(index, path, fd, &status);
		chunk_transcript(fd, &next, add_chunk, &entry);
		seam = seam_at(fd, &status, next.offset);
	}
	/* Remove the old chunks last, so that text which is still there keeps its
	 * vectors. */
	remove_chunks(index, path, from.lines, last_old);
	index_run(index, "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?)", "siiiiiii",
	    path, stamp, seam, next.offset, next.lines, next.session,
	    (gint64)next.tainted, (gint64)next.private);
}
