/*
 * front.h - read and change front matter line by line, in a file that is a person's.
 *
 * Unlike note.h, nothing here fails and nothing is laid out anew. Each key is read
 * from its own lines, so a slip in one hides no other. A text is a whole file,
 * decoded or as it lies on disk.
 *
 * Returned strings are the caller's, unless const.
 */
#pragma once

#include <stddef.h>

/* On one line of at most max characters: as YAML reads it, else as typed; or NULL. */
char *front_value(const char *text, const char *key, size_t max);

/* What follows the front matter, within text. */
const char *front_body(const char *text);

/* The front matter's lines for key, in any of its spellings; "" if there are none. */
char *front_lines(const char *text, const char *key);

/* text with lines, which may be "", in place of those for key. No other byte changes. */
char *front_with_lines(const char *text, const char *key, const char *lines);
