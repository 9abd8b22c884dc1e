/*
 * diff.h - which lines of a note an edit keeps, removes and adds.
 *
 * Blank lines, line ends, the fences of the front matter and the daemon's own keys are
 * not compared. A line that moves is removed and added, except within front matter.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

/* The keys of front matter that only the daemon sets. Ends in NULL. */
extern const char *const daemon_keys[];

typedef struct {
	const char *start, *end; /* in its text, with its line end */
	char *text;              /* as it is compared */
	bool front;              /* it is in the front matter */
	bool kept;               /* the other side has it too */
} DiffLine;

typedef struct {
	GArray *old, *new; /* of DiffLine */
} Diff;

/* Borrows both texts, which may be NULL. With checklist, a ticked box is no change. */
Diff diff_compare(const char *before, const char *after, bool checklist);
void diff_clear(Diff *diff);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Diff, diff_clear)

#define diff_foreach(line, lines)                                                        \
	for (DiffLine * (line) = (DiffLine *)(lines)->data,                              \
	                *last_ = (line) + (lines)->len;                                  \
	     (line) != last_; (line)++)

/* The lines of the front matter, or of the body, that the other side lacks. */
char *diff_changed(const GArray *lines, bool front);

/* What replaces a line that the other side lacks; NULL drops it. */
typedef char *DiffFilter(const DiffLine *line, const char *data);
/* A copy of text, whose lines these are, with each changed one filtered. */
char *diff_filter(
    const char *text, const GArray *lines, DiffFilter *filter, const char *data);
