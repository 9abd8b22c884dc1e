/*
 * locks.h - git's lock files, taken so that a crash leaves no doubt whose they are.
 *
 * Each of our locks is a hard link to one file, .git/nightdesk/lock, and so has
 * its text from the first instant. Only the holder of the desk's lease takes
 * them; a lock with that text which it did not take is therefore stale.
 *
 * dir is the desk's .git. Nothing here needs libgit2.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

/* Our folder in .git. */
#define OUR_GIT_DIR "nightdesk/"
#define INDEX_LOCK "index.lock"

/* Makes our folder, and the file that locks link to. */
bool locks_prepare(int dir, GError **err);

/* Makes a hard link, or sets errno. */
bool link_path(int dir, const char *from, const char *to);

/* False, with errno set, if someone else has it. */
bool lock_take(int dir, const char *path);

/* Removes a lock if it is ours. */
bool lock_release(int dir, const char *path, GError **err);

/* True also if the file is not there. */
bool remove_path(int dir, const char *path, GError **err);

bool lock_is_foreign(int dir, const char *path);

/* Syncs a file or a folder. */
bool sync_path(int dir, const char *path, GError **err);
