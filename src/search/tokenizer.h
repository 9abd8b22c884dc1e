/*
 * tokenizer.h - text into the terms by which it is found.
 *
 * A term is a word without case, accents or English inflection. Chinese,
 * Japanese and Thai have no spaces to go by, and Korean joins particles to its
 * words, so there a term is each pair of neighbours, and each character.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>
#include <sqlite3.h>

/* Longer words are cut. */
#define TERM_SIZE 48

typedef struct {
	char term[TERM_SIZE];
	char plain[TERM_SIZE]; /* before stemming */
	const char *start;     /* in the text */
	bool paired;           /* a single character that is also part of a pair */
} Word;

typedef struct Tokenizer Tokenizer;
typedef void WordFound(const Word *word, void *data);

/* Borrows the stemmer of db, which must outlive it. NULL if db has no FTS5. */
Tokenizer *tokenizer_new(sqlite3 *db);
void tokenizer_free(Tokenizer *tokenizer);

/* text is UTF-8. */
void tokenize(
    Tokenizer *tokenizer, const char *text, size_t size, WordFound *found, void *data);

/* Whether a word says nothing of what a question is about. */
bool word_is_common(const Word *word);
