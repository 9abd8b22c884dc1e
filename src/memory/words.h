/*
 * words.h - whose words a text is, what it resembles, and whether it holds a key.
 */
#pragma once

#include "base/json.h"

/*
 * Whether text is whole sentences from the array of strings said, and nothing
 * else. Part of a sentence will not do: "do not pay Bob" holds "pay Bob".
 */
bool words_are_quoted(const char *text, const json_t *said);

/* The words with which a text starts, as sorted hashes. */
GArray *words_collect(const char *text);

/* From 0, if they have no word in common, to 1. */
double words_likeness(const GArray *a, const GArray *b);

/* Whether text has the shape of a credential, or the mark of a redacted one. */
bool words_hold_key(const char *text);
