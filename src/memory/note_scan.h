/*
 * note_scan.h - look through memory/ for the files that belong in the note index.
 *
 * It reads only the newest, and is safe on any thread. It gives paths alone, so
 * nothing that it found can be out of date by the time it is used.
 */
#pragma once

#include "base/clock.h"
#include "base/json.h"

typedef struct {
	int root;
	GTimeZone *zone;
	Time now;
	size_t max_entries; /* directory entries to look at, for each kind */
	int cancelled;      /* set atomically, from any thread */
} NoteScan;

/* Adds to the array paths. Returns whether it saw everything. */
bool note_scan_run(const NoteScan *scan, json_t *paths);

/* When a file was last written, or 0. */
Time note_scan_modified(int dir, const char *path);
