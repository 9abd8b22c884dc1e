/*
 * note_index.h - the newest notes, open tasks and skills, and the indexes made of them.
 *
 * Each shelf keeps at most INDEX_SIZE entries, so neither its memory nor any
 * call here grows with the desk. What is not on a shelf is found by search.
 *
 * Arguments are borrowed. Returned pointers are the caller's.
 */
#pragma once

#include "base/fact.h"
#include "base/file.h"
#include "base/json.h"

#define INDEX_SIZE 128
#define INDEX_MAX_FILE MIB

typedef enum {
	INDEX_NOTES,
	INDEX_TASKS,
	INDEX_SKILLS,
	INDEX_NONE,
} IndexKind;

typedef struct NoteIndex NoteIndex;

/* The shelf for the files in a folder, and for a file. */
IndexKind index_kind_for_folder(const char *path);
IndexKind index_kind_for_file(const char *path);

/* Whether a note belongs on its shelf, now or later. */
bool index_kind_wants(IndexKind shelf, const Fact *fact, Time now);

NoteIndex *note_index_new(void);
void note_index_free(NoteIndex *shelves);

/*
 * Takes note of a file's bytes, which are NULL if it is gone. Returns whether that
 * left a gap on a full shelf, which some older file may deserve.
 */
bool note_index_put(NoteIndex *shelves, const char *path, GBytes *bytes, Time modified,
    GTimeZone *zone, Time now);

/* The entries' paths, as an array. */
json_t *note_index_paths(const NoteIndex *shelves);

/* For a thread that is not tainted, a stamped entry is only a short name. */
char *note_index_render(const NoteIndex *shelves, bool tainted, Time now);

/* A line for each of the first few entries that have a fault, or NULL. */
char *note_index_faults(const NoteIndex *shelves);

/* When an entry next becomes valid or expires; G_MAXINT64 if none will. */
Time note_index_next_change(const NoteIndex *shelves, Time now);

/* A remark on the note, other than path, that is most like text; NULL if none is. */
char *note_index_compare(const NoteIndex *shelves, const char *path, const char *text);
