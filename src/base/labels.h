/*
 * labels.h - whether a thread may be shown something that it did not ask for.
 *
 * Showing stamped or private text would give the thread that label. So unless it has
 * the label already, such items are only counted.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

typedef struct {
	bool tainted, private;
} Labels;

/* The items that were left out. One with both labels counts as private. */
typedef struct {
	guint external, private;
} Withheld;

/* Whether a thread with these labels may be shown the item. If not, counts it. */
bool labels_admit(Labels thread, Labels item, Withheld *withheld);

/*
 * Appends a line such as "- 2 external notes, not shown: HOW" for each count that is
 * not 0. noun is singular, and the hints say how to see them.
 */
void withheld_append(GString *out, Withheld withheld, const char *noun,
    const char *external_hint, const char *private_hint);
