/*
 * fingerprint.h - a number that changes when a folder's entries do.
 *
 * Fingerprints compare across processes and machines, and need no clock. Taking one
 * follows no symlink. Temporary files do not count.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

/*
 * Takes fd, an open folder or -1. If deep, its subfolders' entries count too. A folder
 * with more than most entries is judged by its own times, which miss an edit in place.
 */
guint64 fingerprint_folder(int fd, bool deep, guint most);

guint64 fingerprint_mix(guint64 hash, guint64 value);
