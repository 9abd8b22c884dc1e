/*
 * BM25 over the whole chunk says that it is about the right things. But an answer
 * is mostly given in one breath, so three measures of locality are added: the best
 * three paragraphs, the best one, and how near to each other the terms come.
 */
#include "search/score.h"

#include <math.h>
#include <string.h>

#include "search/indexer.h"

#define WINDOW 3
#define PARAGRAPH_WEIGHT 0.3
#define PROXIMITY_WEIGHT 0.35
#define PROXIMITY_REACH 8 /* words */
#define TITLE_COUNT 3

typedef struct {
	const Query *query;
	Match *match;
	guint8 *counts; /* of the paragraph in hand */
	int last_term, last_position;
	double closeness[MAX_TERMS]; /* from 0 to 1: to any other term */
} Scoring;

static void
on_title_word(const Word *word, void *data)
{
	const Scoring *scoring = data;
	int term = query_find(scoring->query, word->term);
	if (term >= 0)
		scoring->match->counts[term] += TITLE_COUNT;
}

/* Being next to a word that is everywhere is worth little. */
static void
note_closeness(Scoring *scoring, int term, int other, int distance)
{
	const Term *terms = scoring->query->terms;
	double closeness =
	    fmin(1, terms[other].weight / terms[term].weight) / sqrt(distance);
	scoring->closeness[term] = fmax(scoring->closeness[term], closeness);
}

static void
on_word(const Word *word, void *data)
{
	Scoring *scoring = data;
	int position = ++scoring->match->words;
	int term = query_find(scoring->query, word->term);
	if (term < 0)
		return;
	scoring->match->counts[term]++;
	scoring->counts[term] += scoring->counts[term] < G_MAXUINT8;
	int distance = position - scoring->last_position;
	if (scoring->last_term >= 0 && scoring->last_term != term &&
	    distance <= PROXIMITY_REACH) {
		note_closeness(scoring, term, scoring->last_term, distance);
		note_closeness(scoring, scoring->last_term, term, distance);
	}
	scoring->last_term = term;
	scoring->last_position = position;
}

/* counts has a row for each paragraph. */
static double
span_score(const Query *query, const guint8 *counts, guint first, guint end)
{
	double score = 0;
	for (int term = 0; term < query->count; term++) {
		int count = 0;
		for (guint i = first; i < end; i++)
			count += counts[i * query->count + term];
		score += query->terms[term].weight * count / (count + 0.6);
	}
	return score;
}

static void
find_best(
    Match *match, const Query *query, const GArray *paragraphs, const guint8 *counts)
{
	const Paragraph *each = (Paragraph *)paragraphs->data;
	double best = -1;
	for (guint i = 0; i < paragraphs->len; i++) {
		guint first = i - MIN(i, WINDOW / 2);
		guint end = MIN(paragraphs->len, i + WINDOW / 2 + 1);
		double score = span_score(query, counts, first, end) +
		    PARAGRAPH_WEIGHT * span_score(query, counts, i, i + 1);
		if (score <= best)
			continue;
		match->local = best = score;
		/* It starts where the first term is, which is the line to go to. */
		while (first < i && span_score(query, counts, first, first + 1) == 0)
			first++;
		match->best =
		    (Paragraph){ each[first].start, each[end - 1].end, each[first].line };
	}
}

void
match_find(Match *match, const Query *query, Tokenizer *tokenizer, const char *title,
    const char *text)
{
	*match = (Match){ .best = { text, text, 0 } };
	Scoring scoring = { .query = query, .match = match };
	tokenize(tokenizer, title, strlen(title), on_title_word, &scoring);

	g_autoptr(GArray) paragraphs = chunk_paragraphs(text);
	g_autofree guint8 *counts = g_malloc0(paragraphs->len * query->count + 1);
	for (guint i = 0; i < paragraphs->len; i++) {
		const Paragraph *paragraph = &g_array_index(paragraphs, Paragraph, i);
		scoring.counts = counts + i * query->count;
		scoring.last_term = -1;
		tokenize(tokenizer, paragraph->start, paragraph->end - paragraph->start,
		    on_word, &scoring);
	}
	find_best(match, query, paragraphs, counts);
	for (int term = 0; term < query->count; term++) {
		match->terms += match->counts[term] > 0;
		match->local += PROXIMITY_WEIGHT * query->terms[term].weight *
		    scoring.closeness[term];
	}
}

double
match_score(const Match *match, const Query *query, double usual_words)
{
	double score = match->local;
	for (int term = 0; term < query->count; term++)
		score += query->terms[term].weight *
		    term_density(match->counts[term], match->words / usual_words);
	return score;
}
