#include "history/retention_scan.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/layout.h"

#define TRANSCRIPT_LIMIT (1024 * MIB)

/* In one transaction, during which the store does nothing else. */
#define MOST_EXPIRED 2000

#define ID_LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS

RetentionScan *
retention_scan_new(int root, Time now, GTimeSpan threads, GTimeSpan files)
{
	RetentionScan *sweep = g_new(RetentionScan, 1);
	*sweep = (RetentionScan){ root, now, threads, files,
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		g_string_new(NULL), g_ptr_array_new_with_free_func(g_free), 0 };
	return sweep;
}

void
retention_scan_free(RetentionScan *sweep)
{
	g_hash_table_unref(sweep->active);
	g_string_free(sweep->in_hand, TRUE);
	g_ptr_array_unref(sweep->expired);
	g_free(sweep);
}

/* By its own word, since recovery writes its last lines anew; 0 if it has none. */
static Time
last_record_time(const RetentionScan *sweep, const char *path, off_t size)
{
	char tail[4 * KIB] = "";
	autoclose int fd = openat(sweep->root, path, O_RDONLY | O_CLOEXEC);
	ssize_t got =
	    pread(fd, tail, sizeof tail - 1, MAX(size + 1 - (off_t)sizeof tail, 0));
	if (got <= 0)
		return 0;
	const char *line = strrchr(g_strchomp(tail), '\n') ?: tail;
	g_autoptr(json_t) record = json_from_text(line, strlen(line), NULL);
	Time time = 0;
	time_parse(field_str(record, "at") ?: "", NULL, &time, NULL);
	return time;
}

/* 0 for what does not expire. */
static Time
expiry_of(const RetentionScan *sweep, const char *path)
{
	bool transcript = g_str_has_prefix(path, THREADS_DIR);
	GTimeSpan period = transcript ? sweep->threads : sweep->files;
	struct stat status;
	if (period == FOREVER ||
	    fstatat(sweep->root, path, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !S_ISREG(status.st_mode))
		return 0;
	Time changed = transcript ? last_record_time(sweep, path, status.st_size) : 0;
	return (changed ? changed : status.st_mtim.tv_sec * G_USEC_PER_SEC) + period;
}

bool
retention_scan_still_expired(const RetentionScan *sweep, const char *path)
{
	Time expiry = expiry_of(sweep, path);
	return expiry && expiry <= sweep->now;
}

static void
come_back_by(RetentionScan *sweep, Time when)
{
	if (when && (!sweep->next || when < sweep->next))
		sweep->next = when;
}

/* Sorts a folder's files into those that are old and, unless it is NULL, the others. */
static void
sort_out(RetentionScan *sweep, const char *folder, GPtrArray *old, GPtrArray *young)
{
	g_autoptr(GPtrArray) names = file_list(sweep->root, folder);
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
		Time expiry = g_hash_table_contains(sweep->active, path)
		    ? 0
		    : expiry_of(sweep, path);
		if (expiry && expiry <= sweep->now) {
			g_ptr_array_add(old, g_steal_pointer(&path));
			continue;
		}
		come_back_by(sweep, expiry);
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
strike_named(GHashTable *ids, const char *text)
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
    RetentionScan *sweep, const GPtrArray *old, const GPtrArray *transcripts)
{
	g_autoptr(GHashTable) unnamed =
	    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (guint i = 0; i < old->len; i++)
		g_hash_table_add(unnamed, id_of(old->pdata[i]));
	strike_named(unnamed, sweep->in_hand->str);
	for (guint i = 0; g_hash_table_size(unnamed) && i < transcripts->len; i++) {
		g_autoptr(GBytes) bytes =
		    file_read(sweep->root, transcripts->pdata[i], TRANSCRIPT_LIMIT, NULL);
		strike_named(unnamed, bytes ? g_bytes_get_data(bytes, NULL) : "");
	}
	for (guint i = 0; i < old->len; i++) {
		g_autofree char *id = id_of(old->pdata[i]);
		if (g_hash_table_contains(unnamed, id))
			g_ptr_array_add(sweep->expired, g_strdup(old->pdata[i]));
	}
}

void
retention_scan_run(RetentionScan *sweep)
{
	g_autoptr(GPtrArray) transcripts = g_ptr_array_new_with_free_func(g_free);
	sort_out(sweep, THREADS_DIR, sweep->expired, transcripts);
	sort_out(sweep, OUTBOX_DIR "/cur", sweep->expired, NULL);

	/* A transcript cannot be replayed without these. */
	g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
	sort_out(sweep, PROMPTS_DIR, parts, NULL);
	sort_out(sweep, MEDIA_DIR, parts, NULL);
	expire_unless_named(sweep, parts, transcripts);

	/* These only a thread that is still at work may want. */
	g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) active = g_ptr_array_new();
	for (guint i = 0; i < transcripts->len; i++)
		if (g_hash_table_contains(sweep->active, transcripts->pdata[i]))
			g_ptr_array_add(active, transcripts->pdata[i]);
	sort_out(sweep, KEPT_DIR, kept, NULL);
	expire_unless_named(sweep, kept, active);

	/* What is yet to be written lasts a whole period; a sweep a day is enough. */
	come_back_by(sweep, sweep->threads ? sweep->now + sweep->threads : 0);
	come_back_by(sweep, sweep->files ? sweep->now + sweep->files : 0);
	if (sweep->next)
		sweep->next = MAX(sweep->next, sweep->now + G_TIME_SPAN_DAY);
	if (sweep->expired->len > MOST_EXPIRED) {
		g_ptr_array_set_size(sweep->expired, MOST_EXPIRED);
		sweep->next = sweep->now;
	}
}
