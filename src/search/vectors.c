#include "search/vectors.h"

#include <math.h>

/* Passages in a request, give or take a chunk's. */
#define BATCH 32
#define BATCH_TIMEOUT (60 * G_TIME_SPAN_SECOND)

typedef struct {
	gint64 digest;
	guint count; /* of its passages */
} VectorSpan;

static GArray *
list_missing(const Sources *sources, const int *stop)
{
	g_autoptr(Index) index = index_open(sources, stop);
	/* One model's vectors mean nothing to another. */
	const char *model = field_str(sources->embeddings, "name");
	if (!index_setting_is(index, "model", model)) {
		index_run(index, "DELETE FROM vectors", "");
		index_set(index, "model", model);
		index_commit(index, NULL);
	}
	GArray *digests = g_array_new(FALSE, FALSE, sizeof(gint64));
	sqlite3_stmt *row = index_query(index,
	    "SELECT digest FROM chunks WHERE kind & ~? = 0 AND digest NOT IN"
	    " (SELECT digest FROM vectors) GROUP BY digest ORDER BY max(id)",
	    "i", (gint64)sources->embedded);
	while (index_step(index, row)) {
		gint64 digest = sqlite3_column_int64(row, 0);
		g_array_append_val(digests, digest);
	}
	return digests;
}

/* Takes digests from the end of missing, and adds their passages to texts. */
static GArray *
take_batch(const Sources *sources, const int *stop, GArray *missing, json_t *texts)
{
	g_autoptr(Index) index = index_open(sources, stop);
	GArray *parts = g_array_new(FALSE, FALSE, sizeof(VectorSpan));
	while (missing->len && json_array_size(texts) < BATCH) {
		VectorSpan part = { .digest = g_array_index(
			                missing, gint64, missing->len - 1) };
		g_array_set_size(missing, missing->len - 1);
		sqlite3_stmt *row = index_query(index,
		    "SELECT text FROM chunks WHERE digest = ? AND kind & ~? = 0", "ii",
		    part.digest, (gint64)sources->embedded);
		if (!index_step(index, row))
			continue;
		g_autofree char *text = column_chunk_text(index, row, 0);
		g_autoptr(GArray) passages = chunk_passages(text);
		for (; part.count < passages->len; part.count++) {
			const Paragraph *passage =
			    &g_array_index(passages, Paragraph, part.count);
			json_array_append_new(texts,
			    json_stringn(passage->start, passage->end - passage->start));
		}
		g_array_append_val(parts, part);
	}
	return parts;
}

static bool
keep_batch(const Sources *sources, const int *stop, const GArray *parts, GBytes *vectors,
    size_t size, GError **err)
{
	g_autoptr(Index) index = index_open(sources, stop);
	for (size_t i = 0, offset = 0; i < parts->len; i++) {
		const VectorSpan *part = &g_array_index(parts, VectorSpan, i);
		g_autoptr(GBytes) own =
		    g_bytes_new_from_bytes(vectors, offset, part->count * size);
		offset += part->count * size;
		/* The text may have been forgotten in the meantime. */
		index_run(index,
		    "REPLACE INTO vectors SELECT digest, ? FROM chunks WHERE digest = ? LIMIT 1",
		    "bi", own, part->digest);
	}
	return index_commit(index, err);
}

bool
vectors_fill(const Sources *sources, Embedder *embedder, GTimeSpan budget,
    const int *stop, guint *left, GError **err)
{
	gint64 start = g_get_monotonic_time();
	g_autoptr(GArray) missing = list_missing(sources, stop);
	while (missing->len && g_get_monotonic_time() - start < budget &&
	    !(stop && g_atomic_int_get(stop))) {
		g_autoptr(json_t) texts = json_array();
		g_autoptr(GArray) parts = take_batch(sources, stop, missing, texts);
		size_t count = json_array_size(texts);
		if (!count)
			continue;
		g_autoptr(GBytes) vectors =
		    embed(embedder, texts, MIN(BATCH_TIMEOUT / 5, budget) * 5, err);
		if (!vectors ||
		    !keep_batch(sources, stop, parts, vectors,
		        g_bytes_get_size(vectors) / count, err))
			return false;
	}
	*left = missing->len;
	return true;
}

static int
by_id(const void *a, const void *b)
{
	gint64 first = ((const Near *)a)->id, second = ((const Near *)b)->id;
	return (first > second) - (first < second);
}

/* Each model has its own range of cosines, so only their spread says anything. */
static void
set_nearness(GArray *all)
{
	Near *each = (Near *)all->data;
	double mean = 0, best = -1;
	for (guint i = 0; i < all->len; i++) {
		mean += each[i].cosine / all->len;
		best = fmax(best, each[i].cosine);
	}
	for (guint i = 0; i < all->len; i++)
		each[i].nearness = best - mean > 1e-9
		    ? fmax(0, (each[i].cosine - mean) / (best - mean))
		    : 1;
}

GArray *
vectors_near(Index *index, GBytes *question)
{
	size_t size = 0;
	const gint8 *asked = g_bytes_get_data(question, &size);
	GArray *all = g_array_new(FALSE, FALSE, sizeof(Near));
	sqlite3_stmt *row = index_query(index,
	    "SELECT id, passages FROM vectors CROSS JOIN chunks USING (digest)", "");
	while (index_step(index, row)) {
		Near near = { .id = sqlite3_column_int64(row, 0), .cosine = -1 };
		const gint8 *passages = sqlite3_column_blob(row, 1);
		for (guint i = 0; i < sqlite3_column_bytes(row, 1) / size; i++) {
			double cosine = vector_cosine(asked, passages + i * size, size);
			if (cosine > near.cosine) {
				near.cosine = cosine;
				near.passage = i;
			}
		}
		g_array_append_val(all, near);
	}
	set_nearness(all);
	g_array_sort(all, by_id);
	return all;
}
