/*
 * files.h - the store's few ways to touch a desk's files, all through its Disk.
 *
 * Those that take no GError set errno.
 */
#pragma once

#include "store/disk.h"
#include "store/frame.h"

typedef struct {
	const Disk *disk;
	int root;
	bool has_syncfs; /* on FUSE, syncfs() reaches nothing */
	bool shared;     /* with other machines */
	int lease;       /* the locked descriptor, once there is one; borrowed */
} Files;

Files files_at(const Disk *disk, int root);

/* Whether the lease still holds, as far as a sync can tell. From any thread. */
bool files_confirm(const Files *files);

/* A set of paths, for files_sync(). */
GHashTable *paths_new(void);
void paths_add_parent(GHashTable *paths, const char *path);

/* Both make the path's folders if need be; the first follows no symlink. */
int files_open_parent(const Files *files, const char *path);
int files_open_to_write(const Files *files, const char *path, int flags);

bool files_write_at(
    const Files *files, int fd, const void *bytes, size_t size, size_t offset);

/* Writes a new file, unsynced. */
bool files_write(const Files *files, const char *path, GBytes *bytes, GError **err);

/* Neither overwrites. The first makes to's folders if need be. */
bool files_rename(const Files *files, const char *from, const char *to);
bool files_rename_at(const Files *files, const char *from, int dir, const char *to);

/* True also if nothing is there, or a folder, which is never ours. */
bool files_unlink(const Files *files, int dir, const char *path);

bool files_sync(const Files *files, GHashTable *paths, GError **err);

/* Whether an errno says that a person has put something else in a path's way. */
bool files_is_obstacle(int cause);
