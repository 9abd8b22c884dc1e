#include "store/files.h"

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
#include "base/mount.h"
#include "base/text.h"

/* From about this many files on, one syncfs() is quicker than a sync for each. */
#define MANY 4

/* Deleted files that may wait to be closed. */
#define MOST_HELD 128

/* A pool takes no NULL, so each descriptor is one more. */
static void
close_held(void *fd, G_GNUC_UNUSED void *data)
{
	close(GPOINTER_TO_INT(fd) - 1);
}

void
files_init(Files *files, const Disk *disk, int root)
{
	*files = (Files){ disk, root, !mount_is_fuse(root), mount_is_shared(root),
		paths_new(), g_thread_pool_new(close_held, NULL, 1, TRUE, NULL),
		{ g_string_new(NULL), g_string_new(NULL), 0 } };
}

void
files_clear(Files *files)
{
	g_clear_pointer(&files->unsettled, g_hash_table_unref);
	g_thread_pool_free(files->closer, FALSE, TRUE);
	g_string_free(files->lines.path, TRUE);
	g_string_free(files->lines.text, TRUE);
}

GHashTable *
paths_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void
paths_add_parent(GHashTable *paths, const char *path)
{
	g_hash_table_add(paths, g_path_get_dirname(path));
}

bool
files_write_at(const Files *files, int fd, const void *bytes, size_t size, size_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = files->disk->pwrite(
		    fd, (const char *)bytes + done, size - done, (off_t)(offset + done));
		if (put < 0)
			return false;
		done += put;
	}
	return true;
}

/* Opens a folder through no symlink, and durably makes what is missing of it. */
static int
open_dir(const Files *files, const char *path)
{
	int fd = file_open_beneath(files->root, path, O_RDONLY | O_DIRECTORY);
	if (fd >= 0 || errno != ENOENT || g_str_equal(path, "."))
		return fd;
	g_autofree char *above = g_path_get_dirname(path),
	                *name = g_path_get_basename(path);
	autoclose int parent = open_dir(files, above);
	if (parent < 0 ||
	    (files->disk->mkdirat(parent, name, 0700) < 0 && errno != EEXIST) ||
	    files->disk->fsync(parent) < 0)
		return -1;
	return file_open_beneath(parent, name, O_RDONLY | O_DIRECTORY);
}

static int
open_parent(const Files *files, const char *path)
{
	g_autofree char *parent = g_path_get_dirname(path);
	return open_dir(files, parent);
}

static bool
make_parent(const Files *files, const char *path)
{
	autoclose int parent = open_parent(files, path);
	return parent >= 0;
}

static int
open_to_write(const Files *files, const char *path, int flags)
{
	int fd = files->disk->openat(files->root, path, O_WRONLY | O_CREAT | flags);
	if (fd < 0 && errno == ENOENT && make_parent(files, path))
		fd = files->disk->openat(files->root, path, O_WRONLY | O_CREAT | flags);
	return fd;
}

bool
files_write(const Files *files, const char *path, GBytes *bytes, GError **err)
{
	autoclose int fd = open_to_write(files, path, O_TRUNC);
	return (fd >= 0 &&
	           files_write_at(files, fd, g_bytes_get_data(bytes, NULL),
	               g_bytes_get_size(bytes), 0)) ||
	    fail_errno(err, "write %s", path);
}

static bool
rename_to_new(const Files *files, const char *from, int dir, const char *to)
{
	if (files->disk->renameat2(files->root, from, dir, to, RENAME_NOREPLACE) == 0)
		return true;
	/* A network file system refuses the flag, but only once it has found no target.
	 */
	return errno == EINVAL &&
	    files->disk->renameat2(files->root, from, dir, to, 0) == 0;
}

bool
files_rename(const Files *files, const char *from, const char *to)
{
	return rename_to_new(files, from, files->root, to) ||
	    (errno == ENOENT && file_exists(files->root, from) &&
	        make_parent(files, to) && rename_to_new(files, from, files->root, to));
}

/* A person may have put something else in a path's place, or in that of its folder. */
static bool
is_obstacle(int cause)
{
	return cause == ENOTDIR || cause == EISDIR || cause == ELOOP || cause == EACCES ||
	    cause == ENAMETOOLONG;
}

bool
files_sync(const Files *files, GHashTable *paths, GError **err)
{
	if (files->has_syncfs && g_hash_table_size(paths) >= MANY)
		return files->disk->syncfs(files->root) == 0 ||
		    fail_errno(err, "sync the desk");

	GHashTableIter each;
	g_hash_table_iter_init(&each, paths);
	for (void *path; g_hash_table_iter_next(&each, &path, NULL);) {
		autoclose int fd =
		    files->disk->openat(files->root, path, O_RDONLY | O_NONBLOCK);
		if (fd < 0 ? errno != ENOENT && !is_obstacle(errno)
		           : files->disk->fsync(fd) < 0 && errno != EINVAL)
			return fail_errno(err, "sync %s", (char *)path);
	}
	return true;
}

bool
files_settle(Files *files, GError **err)
{
	if (!files_sync(files, files->unsettled, err))
		return false;
	g_hash_table_remove_all(files->unsettled);
	return true;
}

bool
files_flush(Files *files, GError **err)
{
	const char *path = files->lines.path->str;
	GString *text = files->lines.text;
	if (!text->len)
		return true;
	g_hash_table_add(files->unsettled, g_strdup(path));
	paths_add_parent(files->unsettled, path);
	autoclose int fd = open_to_write(files, path, files->lines.offset ? 0 : O_TRUNC);
	if (fd < 0 ||
	    !files_write_at(files, fd, text->str, text->len, files->lines.offset))
		return fail_errno(err, "publish %s", path);
	g_string_free(text, TRUE);
	files->lines.text = g_string_new(NULL);
	return true;
}

static bool
append(Files *files, const Record *record, GError **err)
{
	size_t offset = g_ascii_strtoull(record->other, NULL, 10);
	bool follows = g_str_equal(record->target, files->lines.path->str) &&
	    offset == files->lines.offset + files->lines.text->len;
	if (!follows && !files_flush(files, err))
		return false;
	if (!files->lines.text->len) {
		g_string_assign(files->lines.path, record->target);
		files->lines.offset = offset;
	}
	g_string_append_c(g_string_append(files->lines.text, record->body), '\n');
	return true;
}

bool
files_unlink(const Files *files, int dir, const char *path)
{
	return files->disk->unlinkat(dir, path, 0) == 0 || errno == ENOENT ||
	    errno == EISDIR;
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
take_away(const Files *files, const char *staged, int dir, const char *name,
    const struct stat *old)
{
	if (files->disk->renameat2(dir, name, files->root, staged, 0) < 0)
		return errno == ENOENT;
	return is_unchanged(files, staged, old) ||
	    rename_to_new(files, staged, dir, name) || errno == EEXIST;
}

static bool
swap_in(const Files *files, const char *staged, int dir, const char *name,
    const struct stat *old)
{
	/* Some file systems have no modes. */
	(void)!fchmodat(files->root, staged, old->st_mode & 0777, 0);
	/* In this direction a watcher hears the name go, and then come. */
	if (files->disk->renameat2(dir, name, files->root, staged, RENAME_EXCHANGE) ==
	    0) {
		if (is_unchanged(files, staged, old))
			return true;
	} else if (errno != EINVAL) {
		return errno == ENOENT;
	}
	/* The person's file goes back; or, on a file system that cannot exchange, ours
	 * in. */
	return files->disk->renameat2(files->root, staged, dir, name, 0) == 0;
}

/* True also if the file is no longer what the change was based on, and is left alone. */
static bool
install(const Files *files, const Record *record)
{
	const char *staged = record->other;
	autoclose int dir = open_parent(files, record->target);
	g_autofree char *name = g_path_get_basename(record->target);
	if (dir < 0)
		return false;
	if (record->verb == VERB_CREATE)
		return files->disk->renameat2(files->root, staged, dir, name, 0) == 0;
	if (!*record->body)
		return rename_to_new(files, staged, dir, name) || errno == EEXIST;

	struct stat old;
	if (fstatat(dir, name, &old, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !has_digest(dir, name, record->body))
		return true;
	return record->verb == VERB_REMOVE ? take_away(files, staged, dir, name, &old)
	                                   : swap_in(files, staged, dir, name, &old);
}

/* Outside the spool, what a person or a tool has put in the way wins, as an edit does. */
static bool
is_obstructed(const char *path)
{
	return is_obstacle(errno) && !g_str_has_prefix(path, "spool/");
}

static bool
publish_staged(Files *files, const Record *record)
{
	paths_add_parent(files->unsettled, record->other);
	if (!file_exists(files->root, record->other))
		return true;
	bool installed = install(files, record);
	if (installed && record->verb == VERB_CREATE)
		return true;
	return (installed || is_obstructed(record->target)) &&
	    files_unlink(files, files->root, record->other);
}

/* Freeing a file's blocks takes longest, and falls to whoever closes it last. */
static bool
unlink_quickly(const Files *files, int dir, const char *name)
{
	autoclose int held = openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (!files_unlink(files, dir, name))
		return false;
	if (held >= 0 && g_thread_pool_unprocessed(files->closer) < MOST_HELD)
		g_thread_pool_push(
		    files->closer, GINT_TO_POINTER(g_steal_fd(&held) + 1), NULL);
	return true;
}

static bool
publish_discard(const Files *files, const char *path)
{
	/* A tool may have made a folder of work/ a symlink to anywhere. */
	g_autofree char *parent = g_path_get_dirname(path),
	                *name = g_path_get_basename(path);
	autoclose int dir = file_open_beneath(files->root, parent, O_PATH | O_DIRECTORY);
	return (dir < 0 ? errno == ENOENT : unlink_quickly(files, dir, name)) ||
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
files_identify(const Files *files, const char *path)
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
publish(Files *files, const Record *record)
{
	switch (record->verb) {
	case VERB_CLAIM:
		paths_add_parent(files->unsettled, record->other);
		return !is_claimed_file(files, record) || move_if_there(files, record);
	case VERB_MOVE:
		paths_add_parent(files->unsettled, record->other);
		return move_if_there(files, record);
	case VERB_DISCARD:
		return publish_discard(files, record->target);
	default:
		return publish_staged(files, record);
	}
}

bool
files_publish(Files *files, const Record *record, GError **err)
{
	if (record->verb == VERB_PUT || record->verb == VERB_DELETE)
		return true;
	if (record->verb == VERB_APPEND)
		return append(files, record, err);
	if (!files_flush(files, err))
		return false;
	paths_add_parent(files->unsettled, record->target);
	return publish(files, record) || fail_errno(err, "publish %s", record->target);
}
