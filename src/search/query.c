#include "search/query.h"

#include <string.h>

/* A character of a longer Chinese word is a hint; the pairs are the evidence. */
#define PAIRED_WEIGHT 0.4

typedef struct {
	Query *query;
	const char *text;
	bool keep_common;
} Parse;

int
query_find(const Query *query, const char *term)
{
	for (int i = 0; i < query->count; i++)
		if (query->terms[i].text[0] == term[0] &&
		    g_str_equal(query->terms[i].text, term))
			return i;
	return -1;
}

/* "Will" and "IT" within a sentence are names. */
static bool
is_name(const Word *word, const char *text)
{
	return g_ascii_isupper(*word->start) && word->plain[1] &&
	    word->start - text > 1 && g_ascii_islower(word->start[-2]);
}

static void
add_term(const Word *word, void *data)
{
	const Parse *parse = data;
	Query *query = parse->query;
	if (query->count == MAX_TERMS || query_find(query, word->term) >= 0)
		return;
	if (!parse->keep_common && word_is_common(word) && !is_name(word, parse->text))
		return;
	/* A question of two characters is one word, and half of it is no match. */
	if (word->paired && g_utf8_strlen(parse->text, 9) == 2)
		return;
	Term *term = &query->terms[query->count++];
	memcpy(term->text, word->term, TERM_SIZE);
	term->weight = word->paired ? PAIRED_WEIGHT : 1;
}

void
query_parse(
    Query *query, Tokenizer *tokenizer, const char *text, Time now, GTimeZone *zone)
{
	*query = (Query){ .period = period_find(text, now, zone) };
	Parse parse = { query, text, false };
	tokenize(tokenizer, text, strlen(text), add_term, &parse);
	parse.keep_common = true; /* "to be or not to be" */
	if (!query->count)
		tokenize(tokenizer, text, strlen(text), add_term, &parse);
}
