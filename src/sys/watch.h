/*
 * watch.h - hear of changes in directories, through one inotify descriptor.
 *
 * What is heard is a hint; the directories are the truth. So a listener scans
 * once after it starts listening, and again whenever it is called with a NULL
 * path: events were lost, or its directory came, went or was replaced.
 */
#pragma once

#include <stdbool.h>
#include <sys/inotify.h>

#include <glib.h>

typedef struct Watch Watch;

/* path is the listener's dir, a slash, and the entry; mask is inotify's. */
typedef void WatchHeard(const char *path, guint32 mask, void *data);

/* Relative directories are relative to base. */
Watch *watch_new(const char *base, GError **err);
void watch_free(Watch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watch, watch_free)

/*
 * Hears of entries that are created, written and closed, moved, deleted or
 * changed in mode. dir need not exist yet. deep includes the folders below it,
 * but for those whose names start with a dot; of a folder that appears there,
 * only the folder is announced. For "." the path is the entry alone.
 */
void watch_add(Watch *watch, const char *dir, bool deep, WatchHeard *heard, void *data);

/* Ends every listener that has this data. */
void watch_remove(Watch *watch, void *data);

/* Tells the listeners, now, of all that has happened. Not from within a listener. */
void watch_drain(Watch *watch);

/* For a change that inotify cannot hear: has dir's listeners scan, or for NULL all. */
void watch_rescan(Watch *watch, const char *dir);
