/*
 * score.h - how well one chunk answers a query, and where.
 */
#pragma once

#include "search/chunk.h"
#include "search/query.h"

typedef struct {
	double counts[MAX_TERMS];
	int words;
	int terms;      /* of the query that it has */
	double local;   /* what its best passage and its closest terms add */
	Paragraph best; /* that passage, of up to three paragraphs */
} Match;

void match_find(Match *match, const Query *query, Tokenizer *tokenizer, const char *title,
    const char *text);

/* usual_words is the length of the chunks that it competes with. */
double match_score(const Match *match, const Query *query, double usual_words);
