/*
 * embed.h - texts into vectors, by an endpoint that speaks OpenAI's /embeddings.
 *
 * It blocks: for a worker thread, or a command.
 */
#pragma once

#include "base/secrets.h"
#include "search/embed_meter.h"

typedef struct Embedder Embedder;

/*
 * From a checked embeddings: section of the desk root. A call ends early once *stop is
 * set, and is made only if meter allows it. Both may be NULL.
 */
Embedder *embedder_new(const json_t *options, int root, Secrets *secrets, const int *stop,
    EmbedMeter *meter, GError **err);
void embedder_free(Embedder *embedder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Embedder, embedder_free)

/* A vector for each of an array of strings, end to end, at a signed byte a dimension. */
GBytes *embed(Embedder *embedder, json_t *texts, GTimeSpan timeout, GError **err);

double vector_cosine(const gint8 *a, const gint8 *b, size_t size);
