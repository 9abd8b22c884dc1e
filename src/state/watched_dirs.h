/*
 * watched_dirs.h - the folders through which work reaches a desk.
 *
 * A door's print changes when what lies in it does. Prints compare across processes
 * and machines, and need no clock. Taking one follows no symlink and costs little,
 * whatever the desk holds, so root may do it in another's desk.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

#define WATCHED_DIR_COUNT 12

/* So many, from the first, are those behind which someone waits for an answer. */
#define FRONT_DOORS 3

extern const char *const watched_dirs[WATCHED_DIR_COUNT];

guint64 watched_dir_fingerprint(int root, int door);

/* The sum of them all. */
guint64 watched_dirs_fingerprint(int root);
