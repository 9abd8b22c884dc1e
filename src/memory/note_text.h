/*
 * note_text.h - the note index in words, for the model and for the owner.
 *
 * labels are the thread's: see base/labels.h. Returned strings are the caller's.
 */
#pragma once

#include "base/labels.h"
#include "memory/note_index.h"

/* The notes, open tasks and skills, under headings; "" if there are none. */
char *note_text_index(const NoteIndex *notes, Labels labels, Time now);

/* The pinned notes, whole, as far as they fit in share bytes. Names the others in
 * *left_out. */
char *note_text_pinned(const NoteIndex *notes, size_t share, Time now, json_t *left_out);

/* Lines for the entries that have changed since then, but for those that seen has as they
 * are. */
char *note_text_changes(
    const NoteIndex *notes, Labels labels, Time since, const json_t *seen, Time now);
/* Lines for those that the text told lists, and that are no longer in the index. */
char *note_text_departures(
    const NoteIndex *notes, const char *told, const char *index, Time now);

/* A remark on the note, other than path, that is most like text; NULL if none is. */
char *note_text_similar(
    const NoteIndex *notes, Labels labels, const char *path, const char *text);

/* For the owner: a line for each of the first few entries that have a fault, or NULL. */
char *note_text_faults(const NoteIndex *notes);
