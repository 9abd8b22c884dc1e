/*
 * note_scan.h - look through memory/ for the files that belong in the note index.
 *
 * It reads only the newest and those that have changed, and is safe on any thread. It
 * gives paths alone, so nothing that it found can be out of date by the time it is used.
 */
#pragma once

#include "memory/note_index.h"

typedef struct {
	int root;
	GTimeZone *zone;
	Time now;
	size_t max_entries; /* directory entries to look at, for notes and for tasks */
	Time since; /* an older note is read, for a pin or a subject, if it changed after
	               this */
	int cancelled; /* set atomically, from any thread */

	json_t *paths;  /* an array, to which it adds */
	json_t *missed; /* an object, to which it adds {path: why it is passed over} */
	Time latest;    /* the latest change that it saw */
} NoteScan;

/* Returns whether it saw everything. It finds all the skills in any case. */
bool note_scan_run(NoteScan *scan);
