/*
 * note_index.h - the newest notes, open tasks and skills, and the indexes made of them.
 *
 * Each kind keeps at most INDEX_SIZE entries, so neither its memory nor any
 * call here grows with the desk. What is not kept here is found by search.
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

/* The kind of the files in a folder, and of a file. */
IndexKind index_kind_for_folder(const char *path);
IndexKind index_kind_for_file(const char *path);

/* Whether a note belongs in the index, now or later. */
bool index_kind_wants(IndexKind kind, const Fact *fact, Time now);

NoteIndex *note_index_new(void);
void note_index_free(NoteIndex *notes);

/*
 * Updates a file's entry; bytes are NULL if it is gone. Returns whether that freed
 * a place in a full index, so that a scan may find an older file for it.
 */
bool note_index_put(NoteIndex *notes, const char *path, GBytes *bytes, Time modified,
    GTimeZone *zone, Time now);

/* The entries' paths, as an array. */
json_t *note_index_paths(const NoteIndex *notes);

/* For a thread that is not tainted, a stamped entry is only a short name. */
char *note_index_render(const NoteIndex *notes, bool tainted, Time now);

/* A line for each of the first few entries that have a fault, or NULL. */
char *note_index_faults(const NoteIndex *notes);

/* When an entry next becomes valid or expires; G_MAXINT64 if none will. */
Time note_index_next_change(const NoteIndex *notes, Time now);

/* A remark on the note, other than path, that is most like text; NULL if none is. */
char *note_index_compare(const NoteIndex *notes, const char *path, const char *text);
