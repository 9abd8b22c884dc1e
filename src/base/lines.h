/*
 * lines.h - step through a text as it lies on disk, whatever its line ends.
 *
 * Its lines are those that text_decode() would give.
 */
#pragma once

#define BOM "\xef\xbb\xbf"

const char *lines_skip_bom(const char *text);

/* The start of the next line, or the end of the text. */
const char *lines_next(const char *line);

/* A copy of addition, with the line ends that text has. */
char *lines_match_ends(const char *text, const char *addition);
