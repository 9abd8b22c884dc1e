#include "history/retention_scan.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/kept.h"
#include "base/layout.h"
#include "base/message.h"
#include "base/transcript.h"

/* Files removed in one transaction, during which the store does nothing else. */
#define MOST_EXPIRED 2000

#define NOTE_LIMIT (16 * MIB)

#define ID_LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS

RetentionScan *
retention_scan_new(int root, Time now, GTimeSpan threads, GTimeSpan files)
{
	RetentionScan *scan = g_new(RetentionScan, 1);
	*scan = (RetentionScan){ .root = root,
		.now = now,
		.threads = threads,
		.files = files,
		.active = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.in_hand = g_string_new(NULL),
		.expired = g_ptr_array_new_with_free_func(g_free) };
	scan->aged = g_ptr_array_new_with_free_func(g_free);
	return scan;
}

void
retention_scan_free(RetentionScan *scan)
{
	g_hash_table_unref(scan->active);
	g_string_free(scan->in_hand, TRUE);
	g_ptr_array_unref(scan->expired);
	g_ptr_array_unref(scan->aged);
	g_free(scan);
}

/* The time of a transcript's last record, or 0. Its mtime will not do, since recovery
 * rewrites the last lines. */
static Time
last_record_time(const RetentionScan *scan, const char *path, off_t size)
{
	char tail[4 * KIB] = "";
	autoclose int fd = openat(scan->root, path, O_RDONLY | O_CLOEXEC);
	ssize_t got =
	    pread(fd, tail, sizeof tail - 1, MAX(size + 1 - (off_t)sizeof tail, 0));
	if (got <= 0)
		return 0;
	const char *line = strrchr(g_strchomp(tail), '\n') ?: tail;
	g_autoptr(json_t) record = json_from_text(line, strlen(line), NULL);
	return record_time(record);
}

/* 0 for what does not expire. */
static Time
expiry_of(const RetentionScan *scan, const char *path)
{
	bool transcript = g_str_has_prefix(path, THREADS_DIR);
	GTimeSpan period = transcript ? scan->threads : scan->files;
	struct stat status;
	if (period == FOREVER ||
	    fstatat(scan->root, path, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !S_ISREG(status.st_mode))
		return 0;
	Time changed = transcript ? last_record_time(scan, path, status.st_size) : 0;
	return (changed ? changed : status.st_mtim.tv_sec * G_USEC_PER_SEC) + period;
}

bool
retention_scan_still_expired(const RetentionScan *scan, const char *path)
{
	Time expiry = expiry_of(scan, path);
	return expiry && expiry <= scan->now;
}

static void
rescan_by(RetentionScan *scan, Time when)
{
	if (when && (!scan->next || when < scan->next))
		scan->next = when;
}

/* Sorts a folder's files into those that are old and, unless it is NULL, the others. */
static void
partition_by_age(
    RetentionScan *scan, const char *folder, GPtrArray *old, GPtrArray *young)
{
	g_autoptr(GPtrArray) names = file_list(scan->root, folder);
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
		Time expiry =
		    g_hash_table_contains(scan->active, path) ? 0 : expiry_of(scan, path);
		if (expiry && expiry <= scan->now) {
			g_ptr_array_add(old, g_steal_pointer(&path));
			continue;
		}
		rescan_by(scan, expiry);
		if (young)
			g_ptr_array_add(young, g_steal_pointer(&path));
	}
}

/* These files' names start with an id or a digest. */
static char *
id_of(const char *path)
{
	const char *name = strrchr(path, '/') + 1;
	return g_strndup(name, strspn(name, ID_LETTERS));
}

static void
remove_mentioned(GHashTable *ids, const char *text)
{
	g_autoptr(GString) word = g_string_new(NULL);
	for (; *text; text++) {
		if (g_ascii_isalnum(*text)) {
			g_string_append_c(word, *text);
		} else if (word->len) {
			g_hash_table_remove(ids, word->str);
			g_string_truncate(word, 0);
		}
	}
}

static void
expire_unless_named(
    RetentionScan *scan, const GPtrArray *old, const GPtrArray *transcripts)
{
	g_autoptr(GHashTable) unnamed =
	    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (guint i = 0; i < old->len; i++)
		g_hash_table_add(unnamed, id_of(old->pdata[i]));
	remove_mentioned(unnamed, scan->in_hand->str);
	for (guint i = 0; g_hash_table_size(unnamed) && i < transcripts->len; i++) {
		g_autoptr(GError) err = NULL;
		g_autoptr(Transcript) transcript =
		    transcript_open(scan->root, transcripts->pdata[i], &err);
		size_t size = 0;
		for (const char *line;
		     transcript && (line = transcript_line(transcript, &size));)
			remove_mentioned(unnamed, line);
		/* A transcript that cannot be read may name any of them. */
		if (transcript
		        ? !transcript_check(transcript, NULL)
		        : error_status(err) != EX_DATAERR && !error_is_missing(err))
			return;
	}
	for (guint i = 0; i < old->len; i++) {
		g_autofree char *id = id_of(old->pdata[i]);
		if (g_hash_table_contains(unnamed, id))
			g_ptr_array_add(scan->expired, g_strdup(old->pdata[i]));
	}
}

/* Adds each word of the notes in folder that could be a file's name. */
static void
add_file_names(const RetentionScan *scan, const char *folder, GHashTable *words)
{
	g_autoptr(GPtrArray) names = file_list(scan->root, folder);
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
		struct stat status;
		if (g_str_equal(path, MEMORY_DIR "/sent") ||
		    fstatat(scan->root, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		if (S_ISDIR(status.st_mode))
			add_file_names(scan, path, words);
		g_autoptr(GBytes) bytes = file_read(scan->root, path, NOTE_LIMIT, NULL);
		for (const char *at = bytes ? g_bytes_get_data(bytes, NULL) : ""; *at;) {
			size_t length = strspn(at, ID_LETTERS "._-"), end = length;
			while (end && at[end - 1] == '.')
				end--;
			if (memchr(at, '.', end) || memchr(at, '-', end))
				g_hash_table_add(words, g_strndup(at, end));
			at += MAX(length, 1);
		}
	}
}

/* A note or a timer names a kept file by its path, or by the name under which it came. */
static void
spare_named_by_notes(const RetentionScan *scan, GPtrArray *kept)
{
	if (!kept->len)
		return;
	g_autoptr(GHashTable) words =
	    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	add_file_names(scan, MEMORY_DIR, words);
	add_file_names(scan, "timers", words);
	g_hash_table_remove(words, KEPT_WHOLE);
	for (guint i = kept->len; i-- > 0;)
		if (g_hash_table_contains(words, strrchr(kept->pdata[i], '/') + 1) ||
		    g_hash_table_contains(words, kept_own_name(kept->pdata[i])))
			g_ptr_array_remove_index_fast(kept, i);
}

/* A transcript that stays, but began before the period, may have sessions to drop. */
static void
find_aged(RetentionScan *scan, const GPtrArray *transcripts)
{
	for (guint i = 0; scan->threads != FOREVER && i < transcripts->len; i++) {
		const char *path = transcripts->pdata[i];
		g_autoptr(Transcript) transcript =
		    transcript_open(scan->root, path, NULL);
		g_autoptr(json_t) first =
		    transcript ? transcript_next(transcript, NULL) : NULL;
		Time began = record_time(first);
		if (!began)
			continue;
		rescan_by(scan, began + scan->threads);
		if (began + scan->threads <= scan->now)
			g_ptr_array_add(scan->aged, g_strdup(path));
	}
}

static void
spare_named_by_messages(RetentionScan *scan, GHashTable *ids, const char *folder)
{
	g_autoptr(GPtrArray) names = file_list(scan->root, folder);
	for (guint i = 0; g_hash_table_size(ids) && i < names->len; i++) {
		g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
		g_autofree char *text = file_read_text(scan->root, path, 64 * MIB, NULL);
		remove_mentioned(ids, text ?: "");
	}
}

/* A message's files stay while it is unread or undelivered. A later scan removes their
 * folder. */
static void
expire_message_files(RetentionScan *scan)
{
	g_autoptr(GPtrArray) ids = file_list(scan->root, MESSAGE_FILES_DIR);
	g_autoptr(GHashTable) unnamed = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < ids->len; i++)
		g_hash_table_add(unnamed, ids->pdata[i]);
	spare_named_by_messages(scan, unnamed, OUTBOX_DIR "/queue");
	spare_named_by_messages(scan, unnamed, OUTBOX_DIR "/new");
	spare_named_by_messages(scan, unnamed, OUTBOX_DIR "/dead");
	for (guint i = 0; i < ids->len; i++) {
		g_autofree char *folder =
		    g_build_filename(MESSAGE_FILES_DIR, ids->pdata[i], NULL);
		struct stat status;
		if (!g_hash_table_contains(unnamed, ids->pdata[i]) ||
		    fstatat(scan->root, folder, &status, 0) < 0)
			continue;
		if (status.st_mtime * G_TIME_SPAN_SECOND + G_TIME_SPAN_HOUR < scan->now)
			unlinkat(scan->root, folder, AT_REMOVEDIR);
		partition_by_age(scan, folder, scan->expired, NULL);
	}
}

void
retention_scan_run(RetentionScan *scan)
{
	g_autoptr(GPtrArray) transcripts = g_ptr_array_new_with_free_func(g_free);
	partition_by_age(scan, THREADS_DIR, scan->expired, transcripts);
	find_aged(scan, transcripts);
	partition_by_age(scan, OUTBOX_DIR "/cur", scan->expired, NULL);
	expire_message_files(scan);

	/* Prompts and media stay while a transcript names them: its replay needs them. */
	g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
	partition_by_age(scan, PROMPTS_DIR, parts, NULL);
	partition_by_age(scan, MEDIA_DIR, parts, NULL);
	expire_unless_named(scan, parts, transcripts);

	/* Kept files stay while a note or a thread that is not over names them. */
	g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) active = g_ptr_array_new();
	for (guint i = 0; i < transcripts->len; i++)
		if (g_hash_table_contains(scan->active, transcripts->pdata[i]))
			g_ptr_array_add(active, transcripts->pdata[i]);
	partition_by_age(scan, KEPT_DIR, kept, NULL);
	partition_by_age(scan, PRIVATE_KEPT_DIR, kept, NULL);
	spare_named_by_notes(scan, kept);
	expire_unless_named(scan, kept, active);

	/* A file written from now on lasts a whole period, and one scan a day is enough.
	 */
	rescan_by(scan, scan->threads ? scan->now + scan->threads : 0);
	rescan_by(scan, scan->files ? scan->now + scan->files : 0);
	if (scan->next)
		scan->next = MAX(scan->next, scan->now + G_TIME_SPAN_DAY);
	if (scan->expired->len > MOST_EXPIRED) {
		g_ptr_array_set_size(scan->expired, MOST_EXPIRED);
		scan->next = scan->now;
	}
}
