/*
 * file_times.h - which files have changed since a moment, by the clock that stamps them.
 *
 * Times are nanoseconds since 1970.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include <glib.h>

/* No later than the stamp of any change from now on. */
gint64 file_times_before(void);

/* No earlier than the stamp of any change so far. */
gint64 file_times_after(void);

gint64 file_times_changed(const struct stat *status);

/* The room on disk of all below path that changed since then. Slow; follows no symlink.
 */
guint64 file_times_bytes_since(const char *path, gint64 since);

/* Makes the same files durable. Likewise slow. Sets errno if it fails. */
bool file_times_sync_since(const char *path, gint64 since);
