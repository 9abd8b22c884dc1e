/*
 * files.h - the store's work on files other than the log.
 *
 * Publishing a record may be repeated any number of times, and syncs nothing:
 * the log vouches for it until the next snapshot, before which files_settle()
 * makes all of it durable. One thread at a time.
 */
#pragma once

#include "store/disk.h"
#include "store/frame.h"

typedef struct {
	const Disk *disk;
	int root;
	bool has_syncfs;       /* on FUSE, syncfs() reaches nothing */
	bool shared;           /* with other machines */
	GHashTable *unsettled; /* the paths that publishing has touched */
	GThreadPool *closer;   /* closes files that were deleted */
	struct {
		GString *path, *text;
		size_t offset;
	} lines; /* consecutive appends to one file, to be written at once */
} Files;

void files_init(Files *files, const Disk *disk, int root);
void files_clear(Files *files);

/* A set of paths, for files_sync(). */
GHashTable *paths_new(void);
void paths_add_parent(GHashTable *paths, const char *path);

bool files_write_at(
    const Files *files, int fd, const void *bytes, size_t size, size_t offset);

/* Writes a new file, unsynced. */
bool files_write(const Files *files, const char *path, GBytes *bytes, GError **err);

/* Renames without overwriting, making to's folders if need be. Sets errno. */
bool files_rename(const Files *files, const char *from, const char *to);

/* True also if nothing is there, or a folder, which is never ours. Sets errno. */
bool files_unlink(const Files *files, int dir, const char *path);

bool files_sync(const Files *files, GHashTable *paths, GError **err);

/* The body of a claim record, for the file that is now at path. */
char *files_identify(const Files *files, const char *path);

/* Does what a record says of files, if anything. Call files_flush() after the last. */
bool files_publish(Files *files, const Record *record, GError **err);
bool files_flush(Files *files, GError **err);

bool files_settle(Files *files, GError **err);
