/*
 * A file's stamp is a hash of its path and status. When the stamps under a folder
 * add up to what the index has, nothing there has changed, and finding that out
 * has cost one stat for each file and no more.
 */
#include "search/update.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "search/indexer.h"

/* Few enough bits that millions of stamps add up without overflow. */
#define STAMP_BITS 40

/* A file may change again within one tick of its clock, and look the same. */
#define CLOCK_TICK (20 * G_TIME_SPAN_MILLISECOND)

#define MAX_DEPTH 64
#define FILES_PER_COMMIT 5000

/* ?1 itself, and what is below it: '0' follows '/'. */
#define FROM_FILES_UNDER(columns)                                                        \
	"SELECT " columns " FROM files WHERE path = ?1 UNION ALL "                       \
	"SELECT " columns " FROM files WHERE path > ?1 || '/' AND path < ?1 || '0'"

typedef struct {
	const char *path;
	gint64 stamp;
} StampedFile;

typedef struct {
	Index *index;
	Time now;
	struct stat desk;
	GString *path;
	GStringChunk *paths;
	GArray *files;
	gint64 sum;
} TreeScan;

static guint64
mix(guint64 hash, guint64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

static gint64
stamp_of(const char *path, const struct stat *status)
{
	guint64 hash = mix(mix(g_str_hash(path), status->st_ino), status->st_size);
	hash =
	    mix(mix(hash, time_from_timespec(status->st_ctim)), status->st_mtim.tv_nsec);
	return (gint64)(hash >> (64 - STAMP_BITS) | 1);
}

static void
note_file(TreeScan *scan, const struct stat *status)
{
	const char *slash = strrchr(scan->path->str, '/');
	if (!slash || file_is_temporary(slash + 1))
		return;
	StampedFile file = { g_string_chunk_insert_len(
		                 scan->paths, scan->path->str, (gssize)scan->path->len),
		stamp_of(scan->path->str, status) };
	/* Give a file that has only just changed a stamp that will not match next time,
	 * so that it is read once more. */
	GTimeSpan age = scan->now - time_from_timespec(status->st_ctim);
	GTimeSpan tick = status->st_ctim.tv_nsec ? CLOCK_TICK : 2 * G_TIME_SPAN_SECOND;
	if (age < tick && age > -G_TIME_SPAN_HOUR)
		file.stamp = (gint64)(mix(file.stamp, scan->now) >> (64 - STAMP_BITS));
	scan->sum += file.stamp;
	g_array_append_val(scan->files, file);
}

static void scan_entry(TreeScan *scan, int dir, const char *name, int depth);

static void
scan_folder(TreeScan *scan, int fd, int depth)
{
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder)
		return;
	size_t length = scan->path->len;
	for (const struct dirent *entry;
	     !index_halted(scan->index) && (entry = readdir(folder));) {
		if (entry->d_name[0] == '.')
			continue;
		g_string_append(g_string_append_c(scan->path, '/'), entry->d_name);
		scan_entry(scan, fd, entry->d_name, depth + 1);
		g_string_truncate(scan->path, length);
	}
	closedir(folder);
}

/* Only a root, at depth 0, may be a symlink. */
static void
scan_entry(TreeScan *scan, int dir, const char *name, int depth)
{
	struct stat status;
	if (fstatat(dir, name, &status, depth ? AT_SYMLINK_NOFOLLOW : 0) < 0)
		return;
	/* A knowledge folder may have the desk in it, secrets and all. */
	bool is_desk =
	    status.st_ino == scan->desk.st_ino && status.st_dev == scan->desk.st_dev;
	if (S_ISREG(status.st_mode))
		note_file(scan, &status);
	else if (S_ISDIR(status.st_mode) && !is_desk && depth < MAX_DEPTH)
		scan_folder(
		    scan, openat(dir, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC), depth);
}

static int
by_path(const void *a, const void *b)
{
	return strcmp(((const StampedFile *)a)->path, ((const StampedFile *)b)->path);
}

static GArray *
indexed_files(TreeScan *scan, const char *top)
{
	GArray *files = g_array_new(FALSE, FALSE, sizeof(StampedFile));
	sqlite3_stmt *row =
	    index_query(scan->index, FROM_FILES_UNDER("path, stamp"), "s", top);
	while (index_step(scan->index, row)) {
		StampedFile file = { g_string_chunk_insert(
			                 scan->paths, column_text(row, 0)),
			sqlite3_column_int64(row, 1) };
		g_array_append_val(files, file);
	}
	g_array_sort(files, by_path);
	return files;
}

static void
apply_differences(TreeScan *scan, const Secrets *secrets, const char *top)
{
	Index *index = scan->index;
	g_autoptr(GArray) indexed = indexed_files(scan, top);
	g_array_sort(scan->files, by_path);
	const StampedFile *old = (StampedFile *)indexed->data,
	                  *new = (StampedFile *)scan->files->data;
	guint i = 0, j = 0, updated = 0;
	while ((i < indexed->len || j < scan->files->len) && !index_halted(index)) {
		int order = i == indexed->len ? 1
		    : j == scan->files->len   ? -1
		                              : by_path(&old[i], &new[j]);
		if (order < 0) {
			indexer_remove(index, old[i].path);
		} else if (order > 0 || old[i].stamp != new[j].stamp) {
			indexer_update(index, secrets, new[j].path, new[j].stamp);
			if (++updated % FILES_PER_COMMIT == 0)
				index_commit(index, NULL);
		}
		i += order <= 0;
		j += order >= 0;
	}
}

/* Indexes what is under top or, if it is not wanted, removes it from the index. */
static void
update_tree(Index *index, const Secrets *secrets, const char *top, bool wanted, Time now)
{
	g_autoptr(GString) path = g_string_new(top);
	g_autoptr(GStringChunk) paths = g_string_chunk_new(4 * KIB);
	g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(StampedFile));
	TreeScan scan = {
		.index = index, .now = now, .path = path, .paths = paths, .files = files
	};
	const Sources *sources = index->sources;
	if (wanted && fstat(sources->root, &scan.desk) == 0)
		scan_entry(&scan, sources->root, top,
		    !g_strv_contains((const char *const *)sources->roots, top));
	if (scan.sum !=
	    index_run(index, "SELECT sum(stamp) FROM (" FROM_FILES_UNDER("stamp") ")",
	        "s", top))
		apply_differences(&scan, secrets, top);
}

static void
remove_old_roots(Index *index, const Secrets *secrets, Time now)
{
	sqlite3_stmt *row =
	    index_query(index, "SELECT value FROM settings WHERE key = 'roots'", "");
	g_auto(GStrv) old =
	    g_strsplit(index_step(index, row) ? column_text(row, 0) : "", "\n", -1);
	sqlite3_reset(row);
	for (char **root = old; *root; root++)
		if (!g_strv_contains((const char *const *)index->sources->roots, *root))
			update_tree(index, secrets, *root, false, now);
}

/*
 * A text may have been indexed before it was made a secret. FTS5 keeps deleted
 * terms for a while, so only a new file is sure to be rid of it.
 */
static void
purge_new_secrets(Index *index, const Secrets *secrets)
{
	g_autoptr(GPtrArray) names = file_list(index->sources->root, "secrets");
	g_autoptr(GString) known = g_string_new(NULL);
	json_append_text(known, index->sources->secret_names);
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path =
		    g_build_filename("secrets", names->pdata[i], NULL);
		struct stat status;
		/* A login changes by the hour, and its new token is in no old text. */
		if (!g_str_has_suffix(path, LOGIN_SUFFIX) &&
		    fstatat(index->sources->root, path, &status, 0) == 0)
			g_string_append_printf(
			    known, " %" G_GINT64_FORMAT, stamp_of(path, &status));
	}
	if (index_setting_is(index, "secrets", known->str))
		return;
	sqlite3_stmt *row = index_query(index, "SELECT text FROM chunks", "");
	bool found = false;
	while (!found && index_step(index, row)) {
		g_autofree char *text = column_chunk_text(index, row, 0);
		found = secrets_find(secrets, text);
	}
	if (found)
		index_reset(index);
	index_set(index, "secrets", known->str);
}

bool
index_update(Index *index, const Secrets *secrets, char **changed, Time now)
{
	purge_new_secrets(index, secrets);

	/* A new time zone changes the notes' dates, so every file is read again. */
	const char *zone = index->sources->zone_name;
	if (!index_setting_is(index, "zone", zone)) {
		index_run(index, "UPDATE files SET stamp = 1", "");
		index_set(index, "zone", zone);
		index_set(index, "complete", "no");
	}
	/* With other converters, documents have another text. */
	g_autofree char *converters = json_to_text(index->sources->converters);
	if (!index_setting_is(index, "convert", converters)) {
		index_run(index,
		    "UPDATE files SET stamp = 1 WHERE path LIKE '/%' OR path LIKE 'memory/knowledge/%'",
		    "");
		index_set(index, "convert", converters);
		index_set(index, "complete", "no");
	}
	g_autofree char *roots = g_strjoinv("\n", index->sources->roots);
	if (!index_setting_is(index, "roots", roots)) {
		index_set(index, "complete", "no");
		remove_old_roots(index, secrets, now);
		if (!index_halted(index))
			index_set(index, "roots", roots);
	}

	if (index->conversions)
		index->conversions->waiting = 0;
	bool complete = index_setting_is(index, "complete", "yes");
	for (char **top = complete && changed ? changed : index->sources->roots;
	     *top && !index_halted(index); top++)
		update_tree(index, secrets, *top, true, now);
	bool done = !index_halted(index);
	if (index->conversions && index->conversions->waiting)
		index_set(index, "complete", "no");
	else if (done && !complete)
		index_set(index, "complete", "yes");
	return index_commit(index, NULL) && done;
}
