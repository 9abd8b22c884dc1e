/*
 * query.h - a question, as typed, into what to look for.
 *
 * There is no syntax, so there is no invalid query.
 */
#pragma once

#include "search/period.h"
#include "search/tokenizer.h"

/* Later words are ignored. */
#define MAX_TERMS 64

typedef struct {
	char text[TERM_SIZE];
	double weight; /* how much it counts; later multiplied by its rarity */
} Term;

typedef struct {
	Term terms[MAX_TERMS]; /* each once, in the order of the question */
	int count;
	Period period;
	double period_weight;
} Query;

void query_parse(
    Query *query, Tokenizer *tokenizer, const char *text, Time now, GTimeZone *zone);

/* The place of a term, or -1. */
int query_find(const Query *query, const char *term);
