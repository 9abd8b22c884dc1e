#include "history/index_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"

#define HEADER 12

/* Offsets in an entry. */
#define MTIME 8
#define FILE_SIZE 36
#define FLAGS 60
#define FIXED 62

#define FLAG_EXTENDED 0x4000
#define LONGEST_NAME 0xfff

typedef struct {
	char *key; /* a path; or, with a slash at its end, all that is under a folder */
	const git_index_entry *entry; /* NULL to remove */
} IndexChange;

typedef struct {
	const guchar *at, *end;
	guint32 version, left;
	struct timespec written;

	/* The entry that was read last. */
	const guchar *fixed;
	size_t fixed_size;
	GString *path;
} IndexReader;

typedef struct {
	GString *bytes;
	guint32 count;
	bool extended;
} IndexWriter;

static guint32
get32(const guchar *at)
{
	return (guint32)at[0] << 24 | at[1] << 16 | at[2] << 8 | at[3];
}

static void
put32(void *at, guint32 value)
{
	value = GUINT32_TO_BE(value);
	memcpy(at, &value, sizeof value);
}

/* An entry ends in one to eight NULs. */
static size_t
padded(size_t size)
{
	return (size + 8) & ~(size_t)7;
}

/* Version 4 says how much of the last path to drop, in git's own kind of varint. */
static size_t
read_dropped(const guchar **at, const guchar *end)
{
	size_t dropped = **at & 0x7f;
	while (*(*at)++ & 0x80 && *at < end)
		dropped = (dropped + 1) << 7 | (**at & 0x7f);
	return dropped;
}

/* False at the end, which is too early if reader->left is not 0. */
static bool
read_entry(IndexReader *reader)
{
	if (!reader->left || reader->end - reader->at < FIXED + 4)
		return false;
	reader->fixed = reader->at;
	reader->fixed_size = FIXED + (reader->at[FLAGS] << 8 & FLAG_EXTENDED ? 2 : 0);
	const guchar *name = reader->at + reader->fixed_size;
	size_t dropped =
	    reader->version == 4 ? read_dropped(&name, reader->end) : reader->path->len;
	const guchar *nul = memchr(name, '\0', reader->end - name);
	if (!nul || dropped > reader->path->len)
		return false;
	g_string_truncate(reader->path, reader->path->len - dropped);
	g_string_append_len(reader->path, (const char *)name, nul - name);
	size_t size = reader->version == 4 ? (size_t)(nul + 1 - reader->at)
	                                   : padded(nul - reader->at);
	reader->at += MIN(size, (size_t)(reader->end - reader->at));
	reader->left--;
	return true;
}

static char *
write_entry(IndexWriter *writer, const void *fixed, size_t fixed_size, const char *path,
    size_t length)
{
	size_t start = writer->bytes->len, size = padded(fixed_size + length);
	char *entry = g_string_set_size(writer->bytes, start + size)->str + start;
	memset(entry + size - 8, 0, 8);
	memcpy(mempcpy(entry, fixed, fixed_size), path, length);
	writer->extended |= fixed_size > FIXED;
	writer->count++;
	return entry;
}

/*
 * A file may have changed again within the tick in which the old index was written. A
 * size of 0 has git compare its content, which the new index's later time would not.
 */
static void
copy_entry(IndexWriter *writer, const IndexReader *reader)
{
	char *entry = write_entry(writer, reader->fixed, reader->fixed_size,
	    reader->path->str, reader->path->len);
	time_t seconds = get32(reader->fixed + MTIME);
	if (seconds > reader->written.tv_sec ||
	    (seconds == reader->written.tv_sec &&
	        get32(reader->fixed + MTIME + 4) >= reader->written.tv_nsec))
		put32(entry + FILE_SIZE, 0);
}

static void
add_entry(IndexWriter *writer, const git_index_entry *entry)
{
	const guint32 numbers[] = { entry->ctime.seconds, entry->ctime.nanoseconds,
		entry->mtime.seconds, entry->mtime.nanoseconds, entry->dev, entry->ino,
		entry->mode, entry->uid, entry->gid, entry->file_size };
	guchar fixed[FIXED];
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		put32(fixed + 4 * i, numbers[i]);
	memcpy(fixed + sizeof numbers, entry->id.id, GIT_OID_RAWSZ);
	size_t length = strlen(entry->path);
	fixed[FLAGS] = MIN(length, LONGEST_NAME) >> 8;
	fixed[FLAGS + 1] = MIN(length, LONGEST_NAME) & 0xff;
	write_entry(writer, fixed, FIXED, entry->path, length);
}

static void
change_clear(void *change)
{
	g_free(((IndexChange *)change)->key);
}

static int
by_key(const void *a, const void *b)
{
	return strcmp(((const IndexChange *)a)->key, ((const IndexChange *)b)->key);
}

static GArray *
sorted_changes(const GArray *entries)
{
	GArray *changes = g_array_new(FALSE, FALSE, sizeof(IndexChange));
	g_array_set_clear_func(changes, change_clear);
	for (guint i = 0; i < entries->len; i++) {
		const git_index_entry *entry =
		    &g_array_index(entries, git_index_entry, i);
		const char *path = entry->path;
		g_array_append_vals(changes,
		    &(IndexChange){ g_strdup(path), entry->mode ? entry : NULL }, 1);
		if (!entry->mode)
			continue;
		g_array_append_vals(
		    changes, &(IndexChange){ g_strconcat(path, "/", NULL), NULL }, 1);
		for (const char *end = strchr(path, '/'); end; end = strchr(end + 1, '/'))
			g_array_append_vals(changes,
			    &(IndexChange){ g_strndup(path, end - path), NULL }, 1);
	}
	g_array_sort(changes, by_key);
	return changes;
}

static bool
covers(const IndexChange *change, const char *path)
{
	return g_str_has_suffix(change->key, "/") ? g_str_has_prefix(path, change->key)
	                                          : g_str_equal(path, change->key);
}

static void
merge(IndexReader *reader, const GArray *changes, IndexWriter *writer)
{
	bool more = read_entry(reader);
	for (guint i = 0; i < changes->len; i++) {
		const IndexChange *change = &g_array_index(changes, IndexChange, i);
		for (; more && strcmp(reader->path->str, change->key) < 0;
		     more = read_entry(reader))
			copy_entry(writer, reader);
		while (more && covers(change, reader->path->str))
			more = read_entry(reader);
		if (change->entry)
			add_entry(writer, change->entry);
	}
	for (; more; more = read_entry(reader))
		copy_entry(writer, reader);
}

static GBytes *
seal(IndexWriter *writer)
{
	GString *bytes = writer->bytes;
	put32(bytes->str + 4, writer->extended ? 3 : 2);
	put32(bytes->str + 8, writer->count);
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
	g_checksum_update(sum, (const guchar *)bytes->str, (gssize)bytes->len);
	guint8 digest[GIT_OID_RAWSZ];
	g_checksum_get_digest(sum, digest, &(gsize){ sizeof digest });
	return g_string_free_to_bytes(
	    g_string_append_len(bytes, (const char *)digest, sizeof digest));
}

/* libgit2 has read base before, so it has no extension that a reader must understand. */
GBytes *
index_file_patch(int dir, const char *base, const GArray *entries, GError **err)
{
	struct stat status;
	bool exists = fstatat(dir, base, &status, 0) == 0;
	g_autoptr(GBytes) old = exists ? file_read(dir, base, G_MAXUINT32, err) : NULL;
	if (exists && !old)
		return NULL;
	size_t size = 0;
	const guchar *start = old ? g_bytes_get_data(old, &size) : NULL;
	g_autoptr(GString) path = g_string_new(NULL);
	IndexReader reader = { .path = path, .left = exists };
	if (size >= HEADER + GIT_OID_RAWSZ)
		reader = (IndexReader){ .at = start + HEADER,
			.end = start + size - GIT_OID_RAWSZ,
			.version = get32(start + 4),
			.left = get32(start + 8),
			.written = status.st_mtim,
			.path = path };

	g_autoptr(GArray) changes = sorted_changes(entries);
	IndexWriter writer = { .bytes = g_string_sized_new(size + 4 * KIB) };
	g_string_set_size(g_string_assign(writer.bytes, "DIRC"), HEADER);
	merge(&reader, changes, &writer);
	g_autoptr(GBytes) patched = seal(&writer);
	if (!reader.left)
		return g_steal_pointer(&patched);
	fail(err, EX_IOERR,
	    ".git/index is cut short; in the desk, 'rm .git/index && git reset' makes a new one");
	return NULL;
}
