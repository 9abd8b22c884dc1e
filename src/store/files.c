#include "store/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/error.h"
#include "base/file.h"
#include "base/mount.h"

/*
 * syncfs() also waits for other programs' unwritten data, so it is used only for a batch
 * of this many files, where a sync for each would cost more.
 */
#define LARGE_BATCH 8

Files
files_at(const Disk *disk, int root)
{
	return (Files){ disk, root, !mount_is_fuse(root), mount_is_shared(root), -1 };
}

bool
files_confirm(const Files *files)
{
	return !files->shared || files->disk->fdatasync(files->lease) == 0;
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

int
files_open_parent(const Files *files, const char *path)
{
	g_autofree char *parent = g_path_get_dirname(path);
	return open_dir(files, parent);
}

static bool
make_parent(const Files *files, const char *path)
{
	autoclose int parent = files_open_parent(files, path);
	return parent >= 0;
}

int
files_open_to_write(const Files *files, const char *path, int flags)
{
	int fd = files->disk->openat(files->root, path, O_WRONLY | O_CREAT | flags);
	if (fd < 0 && errno == ENOENT && make_parent(files, path))
		fd = files->disk->openat(files->root, path, O_WRONLY | O_CREAT | flags);
	return fd;
}

bool
files_write(const Files *files, const char *path, GBytes *bytes, GError **err)
{
	autoclose int fd = files_open_to_write(files, path, O_TRUNC);
	return (fd >= 0 &&
	           files_write_at(files, fd, g_bytes_get_data(bytes, NULL),
	               g_bytes_get_size(bytes), 0)) ||
	    fail_errno(err, "write %s", path);
}

bool
files_rename_at(const Files *files, const char *from, int dir, const char *to)
{
	if (files->disk->renameat2(files->root, from, dir, to, RENAME_NOREPLACE) == 0)
		return true;
	/* A network file system refuses RENAME_NOREPLACE, but only if there is no target.
	 */
	return errno == EINVAL &&
	    files->disk->renameat2(files->root, from, dir, to, 0) == 0;
}

bool
files_rename(const Files *files, const char *from, const char *to)
{
	return files_rename_at(files, from, files->root, to) ||
	    (errno == ENOENT && file_exists(files->root, from) &&
	        make_parent(files, to) && files_rename_at(files, from, files->root, to));
}

bool
files_is_obstacle(int cause)
{
	return cause == ENOTDIR || cause == EISDIR || cause == ELOOP || cause == EACCES ||
	    cause == ENAMETOOLONG;
}

/* Has the disk begin on a file, so that the syncs which follow wait for all at once. */
static void
start_writeback(void *path, G_GNUC_UNUSED void *value, void *files)
{
	autoclose int fd =
	    openat(((const Files *)files)->root, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd >= 0)
		sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
}

bool
files_sync(const Files *files, GHashTable *paths, GError **err)
{
	if (files->has_syncfs && g_hash_table_size(paths) >= LARGE_BATCH)
		return files->disk->syncfs(files->root) == 0 ||
		    fail_errno(err, "sync the desk");

	if (!files->shared && g_hash_table_size(paths) > 2)
		g_hash_table_foreach(paths, start_writeback, (void *)files);
	GHashTableIter each;
	g_hash_table_iter_init(&each, paths);
	for (void *path; g_hash_table_iter_next(&each, &path, NULL);) {
		autoclose int fd =
		    files->disk->openat(files->root, path, O_RDONLY | O_NONBLOCK);
		if (fd < 0 ? errno != ENOENT && !files_is_obstacle(errno)
		           : files->disk->fsync(fd) < 0 && errno != EINVAL)
			return fail_errno(err, "sync %s", (char *)path);
	}
	return true;
}

bool
files_unlink(const Files *files, int dir, const char *path)
{
	return files->disk->unlinkat(dir, path, 0) == 0 || errno == ENOENT ||
	    errno == EISDIR;
}
