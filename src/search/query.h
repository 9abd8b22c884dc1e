/*
 * query.h - a question, as typed, into what to look for.
 *
 * There is no syntax, so there is no invalid query.
 */
#pragma once

#include "search/period.h"
#include "search/words.h"

/* Later words are ignored. */
#define MAX_TERMS 64

typedef struct {
	char text[TERM_SIZE];
	double weight; /* at first how much it counts; times its rarity, once that is
	                  known */
} Term;

typedef struct {
	Term terms[MAX_TERMS]; /* each once, in the order of the question */
	int count;
	Period period;
	double period_weight;
} Query;

void query_parse(Query *query, Words *words, const char *text, Time now, GTimeZone *zone);

/* The place of a term, or -1. */
int query_find(const Query *query, const char *term);
