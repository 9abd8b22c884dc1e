#include "store/publish.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/layout.h"
#include "base/text.h"

struct Publisher {
	const Files *files;
	GHashTable *lines;    /* Appends, by path */
	GQueue changes;       /* Records of the other verbs */
	GHashTable *changed;  /* the paths that those name */
	GHashTable *unsynced; /* the paths that were touched since the last snapshot */
};

/* Appends to one file, to be written at once. */
typedef struct {
	size_t offset;
	GString *text;
} Appends;

static void
appends_free(void *data)
{
	Appends *lines = data;
	g_string_free(lines->text, TRUE);
	g_free(lines);
}

Publisher *
publisher_new(const Files *files)
{
	Publisher *publisher = g_new(Publisher, 1);
	*publisher = (Publisher){
		.files = files,
		.lines =
		    g_hash_table_new_full(g_str_hash, g_str_equal, NULL, appends_free),
		.changed = g_hash_table_new(g_str_hash, g_str_equal),
		.unsynced = paths_new(),
	};
	return publisher;
}

void
publisher_free(Publisher *publisher)
{
	g_hash_table_unref(publisher->lines);
	g_queue_clear_full(&publisher->changes, g_free);
	g_hash_table_unref(publisher->changed);
	g_hash_table_unref(publisher->unsynced);
	g_free(publisher);
}

static bool
has_digest(int dir, const char *name, const char *digest)
{
	g_autoptr(GBytes) bytes = file_read_beneath(dir, name, 256 * MIB, NULL);
	g_autofree char *actual = bytes
	    ? text_digest(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes))
	    : NULL;
	return g_strcmp0(actual, digest) == 0;
}

/*
 * A person may save a file between our look at it and our rename. So the old file
 * takes the staged one's name, where we look at it again, and it goes back if it
 * has changed.
 */
static bool
is_unchanged(const Files *files, const char *path, const struct stat *old)
{
	struct stat now;
	return fstatat(files->root, path, &now, AT_SYMLINK_NOFOLLOW) == 0 &&
	    now.st_ino == old->st_ino && now.st_size == old->st_size &&
	    now.st_mtim.tv_sec == old->st_mtim.tv_sec &&
	    now.st_mtim.tv_nsec == old->st_mtim.tv_nsec;
}

static bool
remove_if_unchanged(const Files *files, const char *staged, int dir, const char *name,
    const struct stat *old)
{
	if (files->disk->renameat2(dir, name, files->root, staged, 0) < 0)
		return errno == ENOENT;
	return is_unchanged(files, staged, old) ||
	    files_rename_at(files, staged, dir, name) || errno == EEXIST;
}

static bool
replace_if_unchanged(const Files *files, const char *staged, int dir, const char *name,
    const struct stat *old)
{
	/* Keep the file's mode, if the file system has modes. */
	(void)!fchmodat(files->root, staged, old->st_mode & 0777, 0);
	/* Exchange in this direction, so that inotify reports the arrival last. */
	if (files->disk->renameat2(dir, name, files->root, staged, RENAME_EXCHANGE) ==
	    0) {
		if (is_unchanged(files, staged, old))
			return true;
	} else if (errno != EINVAL) {
		return errno == ENOENT;
	}
	/* Put the person's edit back; or, without RENAME_EXCHANGE, install ours. */
	return files->disk->renameat2(files->root, staged, dir, name, 0) == 0;
}

/* True also if the file is no longer what the change was based on, and is left alone. */
static bool
install(const Files *files, const Record *record)
{
	const char *staged = record->other;
	autoclose int dir = files_open_parent(files, record->target);
	g_autofree char *name = g_path_get_basename(record->target);
	if (dir < 0)
		return false;
	if (record->verb == VERB_CREATE)
		return files->disk->renameat2(files->root, staged, dir, name, 0) == 0;
	if (!*record->body && layout_is_program(record->target))
		(void)!fchmodat(files->root, staged, 0700, 0);
	if (!*record->body)
		return files_rename_at(files, staged, dir, name) || errno == EEXIST;

	struct stat old;
	if (fstatat(dir, name, &old, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !has_digest(dir, name, record->body))
		return true;
	return record->verb == VERB_REMOVE
	    ? remove_if_unchanged(files, staged, dir, name, &old)
	    : replace_if_unchanged(files, staged, dir, name, &old);
}

/* Outside the spool, what a person or a tool has put in the way wins, as an edit does. */
static bool
is_obstructed(const char *path)
{
	return files_is_obstacle(errno) && !g_str_has_prefix(path, "spool/");
}

static bool
publish_staged(const Files *files, const Record *record)
{
	if (!file_exists(files->root, record->other))
		return true;
	bool installed = install(files, record);
	if (installed && record->verb == VERB_CREATE)
		return true;
	return (installed || is_obstructed(record->target)) &&
	    files_unlink(files, files->root, record->other);
}

static bool
publish_discard(const Files *files, const char *path)
{
	/* Follow no symlink: a tool may have replaced a folder of work/ with one. */
	g_autofree char *parent = g_path_get_dirname(path),
	                *name = g_path_get_basename(path);
	autoclose int dir = file_open_beneath(files->root, parent, O_PATH | O_DIRECTORY);
	return (dir < 0 ? errno == ENOENT : files_unlink(files, dir, name)) ||
	    is_obstructed(path);
}

static bool
move_if_there(const Files *files, const Record *record)
{
	return files_rename(files, record->target, record->other) || errno == ENOENT ||
	    errno == EEXIST;
}

static gint64
changed_at(const struct stat *status)
{
	return status->st_ctim.tv_sec * G_GINT64_CONSTANT(1000000000) +
	    status->st_ctim.tv_nsec;
}

char *
publish_identify(const Files *files, const char *path)
{
	struct stat status;
	if (fstatat(files->root, path, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return NULL;
	return g_strdup_printf(
	    "%ju %" G_GINT64_FORMAT, (uintmax_t)status.st_ino, changed_at(&status));
}

/*
 * Whether a power cut has undone the claim. Another file of that name has another
 * inode; the same file, linked or moved there again, has changed since.
 */
static bool
is_claimed_file(const Files *files, const Record *record)
{
	struct stat status;
	char *changed = NULL;
	return fstatat(files->root, record->target, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    status.st_ino == g_ascii_strtoull(record->body, &changed, 10) &&
	    changed_at(&status) <= g_ascii_strtoll(changed, NULL, 10);
}

static bool
change_file(const Publisher *publisher, const Record *record)
{
	const Files *files = publisher->files;
	paths_add_parent(publisher->unsynced, record->target);
	if (record->verb == VERB_DISCARD)
		return publish_discard(files, record->target);
	paths_add_parent(publisher->unsynced, record->other);
	if (record->verb == VERB_CLAIM)
		return !is_claimed_file(files, record) || move_if_there(files, record);
	return record->verb == VERB_MOVE ? move_if_there(files, record)
	                                 : publish_staged(files, record);
}

static bool
has_other_prefix(const Files *files, const char *path, const GString *text)
{
	g_autoptr(GBytes) old = file_read(files->root, path, G_MAXSIZE, NULL);
	size_t common = old ? MIN(g_bytes_get_size(old), text->len) : 0;
	return common && memcmp(g_bytes_get_data(old, NULL), text->str, common) != 0;
}

/*
 * On a shared mount it truncates only a different file: the lease's next holder may
 * already have written these lines, and more.
 */
static bool
write_lines(const Publisher *publisher, const char *path, const Appends *lines)
{
	g_hash_table_add(publisher->unsynced, g_strdup(path));
	paths_add_parent(publisher->unsynced, path);
	const Files *files = publisher->files;
	bool truncate = !lines->offset &&
	    (!files->shared || has_other_prefix(files, path, lines->text));
	autoclose int fd = !truncate || files_confirm(files)
	    ? files_open_to_write(files, path, truncate ? O_TRUNC : 0)
	    : -1;
	return fd >= 0 && files_confirm(files) &&
	    files_write_at(files, fd, lines->text->str, lines->text->len, lines->offset);
}

bool
publish_flush(Publisher *publisher, GError **err)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, publisher->lines);
	for (void *path, *lines; g_hash_table_iter_next(&each, &path, &lines);) {
		if (!write_lines(publisher, path, lines))
			return fail_errno(err, "publish %s", (char *)path);
		g_hash_table_iter_remove(&each);
	}
	g_hash_table_remove_all(publisher->changed);
	for (Record *next; (next = g_queue_pop_head(&publisher->changes));) {
		g_autofree Record *record = next;
		if (!change_file(publisher, record))
			return fail_errno(err, "publish %s", record->target);
	}
	return true;
}

static bool
add_line(Publisher *publisher, const Record *record, GError **err)
{
	size_t offset = g_ascii_strtoull(record->other, NULL, 10);
	Appends *lines = g_hash_table_lookup(publisher->lines, record->target);
	if ((lines && offset != lines->offset + lines->text->len) ||
	    g_hash_table_contains(publisher->changed, record->target)) {
		if (!publish_flush(publisher, err))
			return false;
		lines = NULL;
	}
	if (!lines) {
		lines =
		    g_memdup2(&(Appends){ offset, g_string_new(NULL) }, sizeof *lines);
		g_hash_table_insert(publisher->lines, (char *)record->target, lines);
	}
	g_string_append_c(g_string_append(lines->text, record->body), '\n');
	return true;
}

bool
publish_add(Publisher *publisher, const Record *record, GError **err)
{
	if (record->verb == VERB_APPEND)
		return add_line(publisher, record, err);
	if (record->verb != VERB_PUT && record->verb != VERB_DELETE) {
		g_queue_push_tail(&publisher->changes, g_memdup2(record, sizeof *record));
		g_hash_table_add(publisher->changed, (char *)record->target);
		g_hash_table_add(publisher->changed, (char *)record->other);
	}
	return true;
}

bool
publish_sync(Publisher *publisher, GError **err)
{
	if (!files_sync(publisher->files, publisher->unsynced, err))
		return false;
	g_hash_table_remove_all(publisher->unsynced);
	return true;
}
