/*
 * slug.h - a short name that is safe in a path, a key and a shell: "take-pills".
 *
 * All return NULL if nothing is left.
 */
#pragma once

#include <stdbool.h>

/* From a name that someone chose: its letters and digits, in lower case. */
char *slug_of_name(const char *name);

/* The same for a name from another program, which is cut later: at about 48 bytes. */
char *slug_of_import(const char *name);

/* From a sentence: its first few telling words, with no numbers or addresses. */
char *slug_of_text(const char *text);

/* Whether a slug is no more than a few words of text. */
bool slug_is_from(const char *name, const char *text);
