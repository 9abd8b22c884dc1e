/*
 * note_index.h - the notes, open tasks and skills that a prompt may list.
 *
 * It has the INDEX_SIZE newest notes and tasks, so that neither its memory nor any call
 * here grows with the desk; search finds the rest. It also has every pinned note and
 * every skill. note_text.h puts it in words.
 *
 * Arguments are borrowed. Returned pointers are the caller's, unless const.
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

typedef struct {
	Time modified;
	Time changed; /* its ctime, which no program can set back */
} NoteTimes;

typedef struct {
	char *path;
	Fact fact;
	NoteTimes times;
	char *digest;
	GArray *words; /* as similarity.h has them */
	char *pinned;  /* its text, if it is pinned and may be; else NULL */
	bool private;
} NoteEntry;

typedef struct {
	GPtrArray *entries[INDEX_NONE]; /* of NoteEntry, newest first */
	Time changed;                   /* the latest of all that it has been given */
} NoteIndex;

/* The kind of the files in a folder, and of a file. */
IndexKind index_kind_for_folder(const char *path);
IndexKind index_kind_for_file(const char *path);
/* Whether a note belongs in the index, now or later. */
bool index_wants(const char *path, const Fact *fact, Time now);

NoteIndex *note_index_new(void);
void note_index_free(NoteIndex *notes);

/*
 * Updates a file's entry; bytes are NULL if it is gone. Returns whether that freed
 * a place in a full index, so that a scan may find an older file for it.
 */
bool note_index_put(NoteIndex *notes, const char *path, GBytes *bytes, NoteTimes times,
    GTimeZone *zone, Time now);

/* The entries' paths, as an array. */
json_t *note_index_paths(const NoteIndex *notes);
/* When an entry next becomes valid or expires; G_MAXINT64 if none will. */
Time note_index_next_change(const NoteIndex *notes, Time now);
