/*
 * quotation.h - whether a text is the owner's own words.
 *
 * Sentences are compared in a normal form: without letter case, list marks, a final
 * stop, or a leading "remember that". Returned pointers are the caller's.
 */
#pragma once

#include "base/json.h"

/* The sentences of an array of texts, in normal form. */
json_t *quotation_sentences(const json_t *texts);

/*
 * The sentences of text, if it has some and each is in the array said; else NULL. Part
 * of a sentence will not do: "do not pay Bob" holds "pay Bob".
 */
json_t *quotation_match(const char *text, const json_t *said);

/* Whether each word of name is in text, or is a common heading such as "preferences". */
bool quotation_has_words(const char *text, const char *name);
