/*
 * watches.h - hear that something happened at a sleeping desk, whatever it was.
 *
 * Unlike sys/watch.h it keeps a few bytes for each folder, and follows no symlink.
 */
#pragma once

#include "state/watched_dirs.h"

typedef struct Watches Watches;

/* One desk's watches: its doors, and spool/. Start at zero. */
typedef struct {
	int watches[WATCHED_DIR_COUNT + 1];
} DeskWatch;

typedef struct {
	void (*stirred)(DeskWatch *ear);
	/* An entry of the fleet's folder changed. */
	void (*listed)(const char *name, guint32 mask, void *data);
	/* The kernel has dropped events, of any kind. */
	void (*lost)(void *data);
	void *data;
} WatchCallback;

Watches *watches_new(const char *dir, WatchCallback hearer, GError **err);
void watches_free(Watches *watches);

/* Watches the folders that root has now. False if the kernel has none left. */
bool watches_open(Watches *watches, DeskWatch *ear, int root);
void watches_close(Watches *watches, DeskWatch *ear);

/* Tells, now, of all that has happened. */
void watches_drain(Watches *watches);
