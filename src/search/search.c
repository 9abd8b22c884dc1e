#include "search/search.h"

#include "base/error.h"
#include "base/text.h"
#include "search/rank.h"
#include "search/update.h"
#include "search/vectors.h"

/* How long a search may wait for its own vector, and then spend on those of new notes. */
#define QUERY_TIMEOUT (5 * G_TIME_SPAN_SECOND)
#define CATCH_UP (3 * G_TIME_SPAN_SECOND)

/* In characters; models have small windows, and the rest would be cut or refused. */
#define EMBEDDED_QUERY 1000

void
search_results_free(SearchResults *found)
{
	g_clear_pointer(&found->hits, g_ptr_array_unref);
	g_free(found->remark);
	g_free(found);
}

/* Updates the index and, if found is given, searches it. Damage gets one more try. */
static bool
use_index(const Lookup *lookup, const Secrets *secrets, GBytes *vector,
    SearchResults *found, GError **err)
{
	g_autoptr(Index) index = index_open(lookup->sources, lookup->stop);
	index->conversions = lookup->conversions;
	for (bool again = false;; again = true) {
		bool current = index_update(index, secrets, lookup->changed, lookup->now);
		if (current && found) {
			found->unread =
			    lookup->conversions ? lookup->conversions->waiting : 0;
			g_clear_pointer(&found->hits, g_ptr_array_unref);
			found->hits = lookup->query ? rank_hits(index, lookup, vector)
			                            : rank_threads(index, lookup);
		}
		if (again || !index->damaged)
			return index_commit(index, err) &&
			    (current || fail(err, EX_TEMPFAIL, "stopped"));
		index_reset(index);
	}
}

static Embedder *
open_embedder(const Lookup *lookup, Secrets *secrets, GError **err)
{
	const Sources *sources = lookup->sources;
	return embedder_new(sources->embeddings, sources->root, secrets, lookup->stop,
	    lookup->meter, err);
}

static GBytes *
embed_query(Embedder *embedder, const Secrets *secrets, const char *query, GError **err)
{
	g_autofree char *line = secrets_quote(secrets, query, EMBEDDED_QUERY);
	g_autoptr(json_t) texts = json_pack("[s]", line);
	return embed(embedder, texts, QUERY_TIMEOUT, err);
}

/* Fills in vectors, and gives the query's. Failure only leaves a remark. */
static GBytes *
prepare_vectors(const Lookup *lookup, Secrets *secrets, SearchResults *found)
{
	g_autoptr(GError) problem = NULL;
	g_autoptr(Embedder) embedder = open_embedder(lookup, secrets, &problem);
	GBytes *vector =
	    embedder ? embed_query(embedder, secrets, lookup->query, &problem) : NULL;
	guint left = 0;
	if (!problem)
		vectors_fill(
		    lookup->sources, embedder, CATCH_UP, lookup->stop, &left, &problem);
	if (problem)
		found->remark = g_strdup_printf(
		    "embeddings: %s; searching by keyword", problem->message);
	else if (left)
		found->remark = g_strdup_printf(
		    "embeddings: %u texts have no vectors yet, and are searched by keyword",
		    left);
	return vector;
}

SearchResults *
search_find(const Lookup *lookup, GError **err)
{
	g_autoptr(SearchResults) found = g_new0(SearchResults, 1);
	g_autoptr(Secrets) secrets = sources_secrets(lookup->sources);
	g_autoptr(GBytes) vector = NULL;
	Lookup rest = *lookup;
	char *nothing[] = { NULL };
	if (lookup->sources->embeddings && lookup->query) {
		if (!use_index(lookup, secrets, NULL, NULL, err))
			return NULL;
		rest.changed = nothing;
		vector = prepare_vectors(lookup, secrets, found);
	}
	return use_index(&rest, secrets, vector, found, err) ? g_steal_pointer(&found)
	                                                     : NULL;
}

bool
search_update(const Lookup *lookup, GError **err)
{
	g_autoptr(Secrets) secrets = sources_secrets(lookup->sources);
	return use_index(lookup, secrets, NULL, NULL, err);
}

bool
search_embed(const Lookup *lookup, GError **err)
{
	if (!lookup->sources->embeddings)
		return true;
	g_autoptr(Secrets) secrets = sources_secrets(lookup->sources);
	g_autoptr(Embedder) embedder = open_embedder(lookup, secrets, err);
	guint left = 0;
	bool done = embedder &&
	    vectors_fill(lookup->sources, embedder, G_MAXINT64, lookup->stop, &left, err);
	if (!done)
		g_prefix_error(err, "embeddings: ");
	return done;
}
