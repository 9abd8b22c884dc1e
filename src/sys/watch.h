/*
 * watch.h - be told of changes in directories, through one inotify descriptor.
 *
 * An event is a hint; the directories are the truth. So a subscriber scans
 * once after it starts listening, and again whenever it is called with a NULL
 * path: events were lost, or its directory came, went or was replaced.
 *
 * What inotify refuses to watch is polled, until it is willing again.
 */
#pragma once

#include <stdbool.h>
#include <sys/inotify.h>

#include <glib.h>

typedef struct Watch Watch;

/* path is the subscriber's dir, a slash, and the entry; mask is inotify's. */
typedef void WatchCallback(const char *path, guint32 mask, void *data);

/* Relative directories are relative to base. */
Watch *watch_new(const char *base, GError **err);
void watch_free(Watch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watch, watch_free)

/*
 * Reports entries that are created, written and closed, moved, deleted or
 * changed in mode. dir need not exist yet. deep includes the folders below it,
 * but for those whose names start with a dot; of a folder that appears there,
 * only the folder is announced. For "." the path is the entry alone.
 */
void watch_add(
    Watch *watch, const char *dir, bool deep, WatchCallback *on_change, void *data);

/* Reports, with a NULL path, that the folder at path or one above it may have moved. */
void watch_add_path(Watch *watch, const char *path, WatchCallback *on_change, void *data);

/* Hears, now and at each poll, why folders are polled; and NULL once none is. */
typedef void WatchPolling(const char *why, void *data);
void watch_on_polling(Watch *watch, WatchPolling *on_polling, void *data);

/* Ends every subscriber that has this data. */
void watch_remove(Watch *watch, void *data);

/* Tells the subscribers, now, of all that has happened. Not from within a subscriber. */
void watch_drain(Watch *watch);

/* For a change that inotify cannot see: has dir's subscribers scan, or for NULL all. */
void watch_rescan(Watch *watch, const char *dir);
