/*
 * provenance.h - which lines of a note the agent inferred, and which are the owner's.
 *
 *	source: thread main, 2027-03-01, lines kqfxbmra
 *
 * After "lines" stand four letters for each line that the agent inferred. Any other
 * line was written by a person, or quotes the owner, and so is confirmed. The record
 * is in the note itself, so that it survives a move, a clone and `git revert`.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

typedef struct {
	bool confirmed; /* the note as a whole is the owner's */
	GHashTable
	    *inferred; /* the marks of its inferred lines; NULL if none are recorded */
} Provenance;

/* In a task, status holds the progress, so only source tells who wrote it. */
Provenance provenance_read(const char *text, bool task);
void provenance_clear(Provenance *provenance);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Provenance, provenance_clear)

bool provenance_confirms(const Provenance *provenance, const char *line);

/* The source: line of a note with these inferred lines, which may be NULL for no record.
 */
char *provenance_source(const char *origin, const GPtrArray *inferred);
/* The note's source: line once a person has confirmed all of it. */
char *provenance_confirm(const char *text, bool keep_record);
