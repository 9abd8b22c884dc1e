/*
 * vectors.h - a vector for each passage, and the chunks nearest to a question.
 */
#pragma once

#include "search/embed.h"
#include "search/index.h"

/*
 * Embeds the chunks that have no vectors yet, newest first, for about as long as
 * budget. It has the index open only between requests. *left is how many remain.
 */
bool vectors_fill(const Sources *sources, Embedder *embedder, GTimeSpan budget,
    const int *stop, guint *left, GError **err);

typedef struct {
	gint64 id;       /* of the chunk */
	double nearness; /* 1 for the nearest of all, 0 for an average one or worse */
	double cosine;
	guint passage; /* its nearest, among chunk_passages() */
} Near;

/* A Near for each chunk that has vectors, in order of id. */
GArray *vectors_near(Index *index, GBytes *question);
