/*
 * Ranking has two passes. The first adds up, for every chunk, the rarity of the
 * query's terms that it has, from the index's lists alone. The second reads the
 * few dozen that lead, and scores them properly. So a common word costs one walk
 * down its list, however many chunks have it.
 */
#include "search/rank.h"

#include <math.h>
#include <stdlib.h>

#include "search/indexer.h"
#include "search/score.h"
#include "search/vectors.h"

#define SHORTLIST 64
#define PERIOD_WEIGHT 2.5
#define VECTOR_WEIGHT 0.5

/* A chunk with none of the words must be this near to be a hit. */
#define LEAST_COSINE 0.2
#define LEAST_NEARNESS 0.5

#define HIT_COLUMNS "id, path, line, date, trust, text, kind"
#define IN_SCOPE "(?1 = 0 OR (trust = 2) = (?1 = 2)) AND (?1 = 1 OR kind & 16 = 0)"
G_STATIC_ASSERT(SCOPE_ALL == 0 && SCOPE_EXTERNAL == 2 && TRUST_EXTERNAL == 2);
G_STATIC_ASSERT(SCOPE_CLEAN == 1 && SOURCE_EXCERPT == 16);

typedef struct {
	gint64 id;
	double score;
} Lead;

typedef struct {
	Hit *hit; /* at first, of the whole chunk */
	Match match;
	const Near *near;
} RankedChunk;

typedef struct {
	Index *index;
	const Lookup *lookup;
	Query query;
	double chunks;
	gint64 session; /* the line from which the asker's transcript is left out */
	GArray *near;
	GArray *candidates;
} Ranking;

static void
hit_free(void *data)
{
	Hit *hit = data;
	g_free(hit->path);
	g_free(hit->text);
	g_free(hit);
}

static Hit *
hit_from(Index *index, sqlite3_stmt *row)
{
	Hit hit = { .id = sqlite3_column_int64(row, 0),
		.path = g_strdup(column_text(row, 1)),
		.line = sqlite3_column_int64(row, 2),
		.date = sqlite3_column_int64(row, 3),
		.trust = sqlite3_column_int(row, 4),
		.private = sqlite3_column_int(row, 6) & SOURCE_PRIVATE,
		.excerpt = sqlite3_column_int(row, 6) & SOURCE_EXCERPT,
		.text = column_chunk_text(index, row, 5) };
	return g_memdup2(&hit, sizeof hit);
}

static GArray *
leads_from(Index *index, sqlite3_stmt *row)
{
	GArray *leads = g_array_new(FALSE, FALSE, sizeof(Lead));
	while (index_step(index, row)) {
		Lead lead = { sqlite3_column_int64(row, 0), 0 };
		g_array_append_val(leads, lead);
	}
	return leads;
}

/* Adds score for each of more. Both are in order of id, and so is the result. */
static void
leads_add(GArray **leads, const GArray *more, double score)
{
	g_autoptr(GArray) old = *leads;
	*leads = g_array_sized_new(FALSE, FALSE, sizeof(Lead), old->len + more->len);
	const Lead *a = (Lead *)old->data, *b = (Lead *)more->data;
	Lead *out = (Lead *)(*leads)->data;
	guint count = 0;
	for (guint i = 0, j = 0; i < old->len || j < more->len; count++) {
		bool take_old = j == more->len || (i < old->len && a[i].id <= b[j].id);
		out[count] = take_old ? a[i++] : (Lead){ b[j].id, 0 };
		if (j < more->len && b[j].id == out[count].id) {
			out[count].score += score;
			j++;
		}
	}
	g_array_set_size(*leads, count);
}

static double
rarity(const Ranking *ranking, guint having)
{
	return log(1 + (fmax(ranking->chunks - having, 0) + 0.5) / (having + 0.5));
}

static GArray *
chunks_having(Index *index, const char *term, const char *mark)
{
	g_autofree char *quoted = g_strconcat("\"", term, mark, "\"", NULL);
	return leads_from(index,
	    index_query(
	        index, "SELECT rowid FROM terms WHERE terms MATCH ?", "s", quoted));
}

/* The first pass. It also gives the query's terms their weights. */
static GArray *
keyword_leads(Ranking *ranking)
{
	Query *query = &ranking->query;
	GArray *leads = g_array_new(FALSE, FALSE, sizeof(Lead));
	for (Term *term = query->terms; term < query->terms + query->count; term++) {
		g_autoptr(GArray) weak = chunks_having(ranking->index, term->text, "");
		g_autoptr(GArray) strong =
		    chunks_having(ranking->index, term->text, STRONG_MARK);
		term->weight *= rarity(ranking, weak->len + strong->len);
		leads_add(&leads, weak, term->weight);
		leads_add(&leads, strong, term->weight * 1.4);
	}
	if (!query->period.until)
		return leads;
	g_autoptr(GArray) dated = leads_from(ranking->index,
	    index_query(ranking->index,
	        "SELECT id FROM chunks WHERE date >= ? AND date < ? ORDER BY +id", "ii",
	        query->period.from, query->period.until));
	query->period_weight = rarity(ranking, MAX(dated->len, 1));
	leads_add(&leads, dated, query->period_weight);
	return leads;
}

static GArray *
vector_leads(const GArray *near)
{
	GArray *leads = g_array_new(FALSE, FALSE, sizeof(Lead));
	for (guint i = 0; i < near->len; i++) {
		const Near *each = &g_array_index(near, Near, i);
		Lead lead = { each->id, each->nearness };
		if (each->nearness >= LEAST_NEARNESS && each->cosine >= LEAST_COSINE)
			g_array_append_val(leads, lead);
	}
	return leads;
}

/* Of two leads with equal scores, the one indexed later is ahead. */
static bool
is_ahead(Lead a, Lead b)
{
	return a.score != b.score ? a.score > b.score : a.id > b.id;
}

static void
sift_down(Lead *heap, guint size, guint at)
{
	Lead lead = heap[at];
	for (guint child; (child = 2 * at + 1) < size; at = child) {
		child += child + 1 < size && is_ahead(heap[child + 1], heap[child]);
		if (!is_ahead(heap[child], lead))
			break;
		heap[at] = heap[child];
	}
	heap[at] = lead;
}

static int
near_has_id(const void *id, const void *near)
{
	gint64 wanted = *(const gint64 *)id, found = ((const Near *)near)->id;
	return (wanted > found) - (wanted < found);
}

/* Whether the chunk is in scope, and so is a candidate now. */
static bool
consider(Ranking *ranking, gint64 id)
{
	for (guint i = 0; i < ranking->candidates->len; i++)
		if (g_array_index(ranking->candidates, RankedChunk, i).hit->id == id)
			return true;
	const Lookup *lookup = ranking->lookup;
	sqlite3_stmt *row = index_query(ranking->index,
	    "SELECT " HIT_COLUMNS " FROM chunks WHERE " IN_SCOPE " AND id = ?2"
	    " AND valid_from <= ?3 AND (expires = 0 OR expires > ?3)"
	    " AND (?4 = 0 OR date >= ?4) AND (path IS NOT ?5 OR line < ?6)",
	    "iiiisi", (gint64)lookup->scope, id, lookup->now, lookup->since,
	    lookup->asker, ranking->session);
	if (!index_step(ranking->index, row))
		return false;

	RankedChunk candidate = { .hit = hit_from(ranking->index, row) };
	g_autofree char *title = indexer_title(candidate.hit->path);
	match_find(&candidate.match, &ranking->query, ranking->index->tokenizer, title,
	    candidate.hit->text);
	if (ranking->near && ranking->near->len)
		candidate.near = bsearch(&id, ranking->near->data, ranking->near->len,
		    sizeof(Near), near_has_id);
	g_array_append_val(ranking->candidates, candidate);
	return true;
}

/* Takes the best leads from a heap, since sorting all the leads would cost more than the
 * rest of the search. */
static void
shortlist(Ranking *ranking, GArray *leads, guint wanted)
{
	Lead *heap = (Lead *)leads->data;
	for (guint i = leads->len / 2; i-- > 0;)
		sift_down(heap, leads->len, i);
	for (guint size = leads->len; size && wanted;) {
		wanted -= consider(ranking, heap[0].id);
		heap[0] = heap[--size];
		sift_down(heap, size, 0);
	}
}

/* Cuts a hit down to its best passage. */
static void
narrow(const RankedChunk *candidate)
{
	Hit *hit = candidate->hit;
	g_autofree char *whole = hit->text;
	Paragraph best = candidate->match.best;
	if (candidate->near && !hit->firm) {
		g_autoptr(GArray) passages = chunk_passages(whole);
		if (candidate->near->passage < passages->len)
			best =
			    g_array_index(passages, Paragraph, candidate->near->passage);
	}
	hit->line += best.line;
	hit->text = g_strchomp(g_strndup(best.start, best.end - best.start));
}

/* The second pass. Keywords count from 0 to 1, against the best; vectors add to that. */
static void
score_candidates(const Ranking *ranking)
{
	const Query *query = &ranking->query;
	const RankedChunk *each = (RankedChunk *)ranking->candidates->data;
	guint count = ranking->candidates->len;
	double usual_words = 1, best = 1e-9;
	for (guint i = 0; i < count; i++)
		usual_words += (double)each[i].match.words / count;
	for (guint i = 0; i < count; i++) {
		each[i].hit->firm = each[i].match.terms * 3 > query->count;
		each[i].hit->score = match_score(&each[i].match, query, usual_words) +
		    PERIOD_WEIGHT * query->period_weight *
		        period_fit(query->period, each[i].hit->date);
		best = fmax(best, each[i].hit->score);
	}
	for (guint i = 0; i < count; i++) {
		each[i].hit->score /= best;
		/* A private note has no vector, and must not sink for want of one. */
		if (ranking->near)
			each[i].hit->score += VECTOR_WEIGHT *
			    (each[i].near ? each[i].near->nearness : each[i].hit->score);
	}
}

/* Of two hits with equal scores, the later is likelier to be still true. */
static int
by_score(const void *a, const void *b)
{
	const Hit *first = *(Hit *const *)a, *second = *(Hit *const *)b;
	if (first->score != second->score)
		return first->score > second->score ? -1 : 1;
	return (first->date < second->date) - (first->date > second->date);
}

GPtrArray *
rank_hits(Index *index, const Lookup *lookup, GBytes *vector)
{
	GPtrArray *hits = g_ptr_array_new_with_free_func(hit_free);
	if (index->error)
		return hits;
	g_autoptr(GArray) near = vector ? vectors_near(index, vector) : NULL;
	g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(RankedChunk));
	Ranking ranking = { .index = index,
		.lookup = lookup,
		.near = near,
		.candidates = candidates,
		.chunks = (double)index_run(index, "SELECT count(*) FROM chunks", ""),
		.session = index_run(index, "SELECT session FROM files WHERE path = ?",
		    "s", lookup->asker) };
	query_parse(&ranking.query, index->tokenizer, lookup->query, lookup->now,
	    lookup->sources->zone);

	g_autoptr(GArray) by_keyword = keyword_leads(&ranking);
	shortlist(&ranking, by_keyword, SHORTLIST + lookup->limit);
	if (near) {
		g_autoptr(GArray) by_vector = vector_leads(near);
		shortlist(&ranking, by_vector, SHORTLIST / 4 + lookup->limit);
	}
	score_candidates(&ranking);
	for (guint i = 0; i < candidates->len; i++) {
		narrow(&g_array_index(candidates, RankedChunk, i));
		g_ptr_array_add(hits, g_array_index(candidates, RankedChunk, i).hit);
	}
	g_ptr_array_sort(hits, by_score);
	g_ptr_array_set_size(hits, (int)MIN(hits->len, lookup->limit));
	return hits;
}

GPtrArray *
rank_threads(Index *index, const Lookup *lookup)
{
	GPtrArray *hits = g_ptr_array_new_with_free_func(hit_free);
	gint64 mask = SOURCE_THREAD | (lookup->privacy ? SOURCE_PRIVATE : 0);
	gint64 wanted = lookup->privacy == PRIVACY_PRIVATE ? mask : SOURCE_THREAD;
	sqlite3_stmt *row = index_query(index,
	    "SELECT " HIT_COLUMNS " FROM chunks WHERE " IN_SCOPE " AND kind & ?7 = ?2"
	    " AND date >= ?3 AND (date > ?3 OR id > ?4) AND (path IS NOT ?5 OR line <"
	    " (SELECT session FROM files WHERE path = ?5)) ORDER BY date, id LIMIT ?6",
	    "iiiisii", (gint64)lookup->scope, wanted, lookup->since, lookup->after_id,
	    lookup->asker, (gint64)lookup->limit, mask);
	while (index_step(index, row))
		g_ptr_array_add(hits, hit_from(index, row));
	return hits;
}
