/*
 * convert.h - other people's converters, run within the sandbox that we are in.
 */
#pragma once

#include "extract/document.h"

/* Whether a kind of doctype.h needs a converter, rather than only decoding. */
bool convert_knows(const char *kind);

char *convert_document(const char *kind, GBytes *bytes, Reading *reading, GError **err);

/* With the owner's command: a string for the shell, or a program and its arguments. */
char *convert_with(const json_t *command, GBytes *bytes, Reading *reading, GError **err);
