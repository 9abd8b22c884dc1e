/*
 * arguments.h - a call's arguments as a person reads them.
 *
 * It is YAML that reads back as the same arguments. Nothing in it is invisible:
 * a text with such characters is quoted, and they are spelled out.
 */
#pragma once

#include "base/json.h"

/* Lines, each ending in a newline. */
char *arguments_format(const json_t *args);

/* The arguments that differ, as lines that start with - or +. */
char *arguments_diff(const json_t *before, const json_t *after);

/* Appends each line of text after a prefix. An empty line gets no trailing blanks. */
void append_prefixed(GString *out, const char *prefix, const char *text);
