/*
 * watched_dirs.h - the folders through which work reaches a desk.
 *
 * A folder's fingerprint changes when what lies in it does. Fingerprints compare across
 * processes and machines, and need no clock. Taking one follows no symlink and costs
 * little, whatever the desk holds, so root may do it in another user's desk.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

#define WATCHED_DIR_COUNT 12

/* The first few are those in which someone waits for an answer. */
#define URGENT_DIR_COUNT 3

extern const char *const watched_dirs[WATCHED_DIR_COUNT];

guint64 watched_dir_fingerprint(int root, int index);

/* The sum of all their fingerprints. */
guint64 watched_dirs_fingerprint(int root);
