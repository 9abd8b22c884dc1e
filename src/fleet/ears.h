/*
 * ears.h - hear that something happened at a sleeping desk, whatever it was.
 *
 * Unlike sys/watch.h it keeps a few bytes for each folder, and follows no symlink.
 */
#pragma once

#include "desk/doors.h"

typedef struct Ears Ears;

/* One desk's watches: its doors, and spool/. Start at zero. */
typedef struct {
	int watches[DOOR_COUNT + 1];
} Ear;

typedef struct {
	void (*stirred)(Ear *ear);
	/* An entry of the fleet's folder changed. */
	void (*listed)(const char *name, guint32 mask, void *data);
	/* The kernel has dropped events, of any kind. */
	void (*lost)(void *data);
	void *data;
} Hearer;

Ears *ears_new(const char *dir, Hearer hearer, GError **err);
void ears_free(Ears *ears);

/* Watches the folders that root has now. False if the kernel has none left. */
bool ears_open(Ears *ears, Ear *ear, int root);
void ears_close(Ears *ears, Ear *ear);

/* Tells, now, of all that has happened. */
void ears_drain(Ears *ears);
