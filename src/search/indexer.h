/*
 * indexer.h - put one file into the index, or take it out.
 */
#pragma once

#include "search/index.h"

/* After a term, it lists the chunks that dwell on it, or have it in their title. */
#define STRONG_MARK "+"

/* Reads the file, or what it has gained. One that is not text is there without chunks. */
void indexer_update(Index *index, const Secrets *secrets, const char *path, gint64 stamp);
void indexer_remove(Index *index, const char *path);

/* The words of a file's name; "" for a transcript, whose name says nothing. */
char *indexer_title(const char *path);

/* BM25's measure, 0 to 1, of count uses of a term in a text of this relative length. */
double term_density(double count, double length);
