/*
 * similarity.h - how much two notes resemble each other, by the words that they share.
 */
#pragma once

#include <glib.h>

/* The words with which a text starts, as sorted hashes. */
GArray *similarity_words(const char *text);

/* From 0, if they have no word in common, to 1. */
double similarity_between(const GArray *a, const GArray *b);
