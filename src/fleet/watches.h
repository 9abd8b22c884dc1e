/*
 * watches.h - notice that a sleeping desk has changed, by inotify.
 *
 * Unlike sys/watch.h it keeps a few bytes for each folder, and follows no symlink.
 */
#pragma once

#include "state/watched_dirs.h"

typedef struct Watches Watches;

/* One desk's watches: its watched folders, and spool/. Start at zero. */
typedef struct {
	int descriptors[WATCHED_DIR_COUNT + 1];
} DeskWatch;

typedef struct {
	void (*changed)(DeskWatch *watch);
	/* An entry of the fleet's folder changed. */
	void (*listed)(const char *name, guint32 mask, void *data);
	/* The kernel has dropped events, of any kind. */
	void (*lost)(void *data);
	void *data;
} WatchCallbacks;

Watches *watches_new(const char *dir, WatchCallbacks callbacks, GError **err);
void watches_free(Watches *watches);

/* Watches the folders that root has now. False if the kernel has none left. */
bool watches_open(Watches *watches, DeskWatch *watch, int root);
void watches_close(Watches *watches, DeskWatch *watch);

/* Calls back now for every event that is queued. */
void watches_drain(Watches *watches);
