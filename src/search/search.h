/*
 * search.h - find passages in memory, knowledge and past threads.
 *
 *	files --update--> index --shortlist by terms, date, vectors--> score --> hits
 *
 * Every call first brings the index up to date, and makes it anew if it is lost or
 * damaged. They block, and may be made from any thread or process at once.
 */
#pragma once

#include "search/chunk.h"
#include "search/documents.h"
#include "search/embed_meter.h"
#include "search/sources.h"

typedef struct {
	char *path; /* relative to the desk; absolute outside it */
	gint64 line;
	char *text;
	Time date;
	Trust trust;
	bool private, excerpt; /* as in Chunk; a note in private/ is private too */
	double score;
	bool firm; /* it has more than a third of the question's terms */
	gint64 id;
} Hit;

typedef enum {
	SCOPE_ALL,
	SCOPE_CLEAN,
	SCOPE_EXTERNAL
} Scope;

typedef enum {
	PRIVACY_ANY,
	PRIVACY_PUBLIC,
	PRIVACY_PRIVATE
} Privacy;

typedef struct {
	const Sources *sources;
	char **changed;    /* the paths that may have, since the last call; NULL: any */
	const int *stop;   /* optional: another thread sets it to end the call early */
	EmbedMeter *meter; /* optional: limits and counts what embeddings cost */
	Conversions *conversions; /* optional: reads documents */
	Time now;

	const char *query; /* if NULL, the hits are stretches of threads, in order */
	Time since;        /* nothing older */
	gint64 after_id;   /* nor, at that very time, anything up to this Hit's id */
	Scope scope;       /* only SCOPE_CLEAN has excerpts */
	Privacy privacy;   /* of the stretches, if there is no query */
	guint limit;
	const char *asker; /* optional: a transcript, whose last session is left out */
} Lookup;

typedef struct {
	GPtrArray *hits; /* of Hit, best first */
	char *remark;    /* why vectors played no part, or not their full one; or NULL */
	guint unread;    /* documents that there was no time yet to convert */
} SearchResults;

void search_results_free(SearchResults *found);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SearchResults, search_results_free)

SearchResults *search_find(const Lookup *lookup, GError **err);

/* The work that a search would otherwise have to do first: terms, and then vectors. */
bool search_update(const Lookup *lookup, GError **err);
bool search_embed(const Lookup *lookup, GError **err);
