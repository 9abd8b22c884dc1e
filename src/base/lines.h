/*
 * lines.h - step through a text as it lies on disk, whatever its line ends.
 *
 * Its lines are those that text_decode() would give.
 */
#pragma once

#include <stdbool.h>

#define BOM "\xef\xbb\xbf"

const char *lines_skip_bom(const char *text);

/* The start of the next line, or the end of the text. */
const char *lines_next(const char *line);

/* A copy of addition, with the line ends that text has. */
char *lines_match_ends(const char *text, const char *addition);

/* Whether it has nothing but blanks. */
bool lines_is_blank(const char *line);

/* The first line from here on that is not blank, or the end of the text. */
const char *lines_skip_blank(const char *line);

/* What lies between a first line of --- and the next; a rule looks the same. */
typedef struct {
	const char *start; /* NULL if the text does not begin with a fence */
	const char *first; /* past blanks and comments; NULL if nothing else is there */
	const char *end;   /* the closing fence, or NULL */
} Fenced;

Fenced lines_fenced(const char *text);
