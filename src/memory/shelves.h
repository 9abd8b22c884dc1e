/*
 * shelves.h - the newest notes, open tasks and skills, and the indexes made of them.
 *
 * Each shelf keeps at most SHELF_SIZE entries, so neither its memory nor any
 * call here grows with the desk. What is not on a shelf is found by search.
 *
 * Arguments are borrowed. Returned pointers are the caller's.
 */
#pragma once

#include "base/fact.h"
#include "base/file.h"
#include "base/json.h"

#define SHELF_SIZE 128
#define SHELF_MAX_FILE MIB

typedef enum {
	SHELF_NOTES,
	SHELF_TASKS,
	SHELF_SKILLS,
	SHELF_NONE,
} Shelf;

typedef struct Shelves Shelves;

/* The shelf for the files in a folder, and for a file. */
Shelf shelf_for_folder(const char *path);
Shelf shelf_for_file(const char *path);

/* Whether a note belongs on its shelf, now or later. */
bool shelf_wants(Shelf shelf, const Fact *fact, Time now);

Shelves *shelves_new(void);
void shelves_free(Shelves *shelves);

/*
 * Takes note of a file's bytes, which are NULL if it is gone. Returns whether that
 * left a gap on a full shelf, which some older file may deserve.
 */
bool shelves_put(Shelves *shelves, const char *path, GBytes *bytes, Time modified,
    GTimeZone *zone, Time now);

/* The entries' paths, as an array. */
json_t *shelves_paths(const Shelves *shelves);

/* For a thread that is not tainted, a stamped entry is only a short name. */
char *shelves_render(const Shelves *shelves, bool tainted, Time now);

/* A line for each of the first few entries that have a fault, or NULL. */
char *shelves_faults(const Shelves *shelves);

/* When an entry next becomes valid or expires; G_MAXINT64 if none will. */
Time shelves_next_change(const Shelves *shelves, Time now);

/* A remark on the note, other than path, that is most like text; NULL if none is. */
char *shelves_compare(const Shelves *shelves, const char *path, const char *text);
