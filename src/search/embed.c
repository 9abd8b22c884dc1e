#include "search/embed.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "sys/http.h"

#define REPLY_LIMIT (64 * MIB)
#define MAX_DIMENSIONS 16384
#define BYTES_PER_TOKEN 3

struct Embedder {
	CURLM *multi;
	CURL *easy;
	struct curl_slist *headers;
	char *model;
	const Secrets *secrets;
	const int *stop;
	EmbedMeter *meter;
	EmbedPrice price;
};

static size_t
on_body(const char *bytes, size_t one, size_t size, void *data)
{
	GString *reply = data;
	g_string_append_len(reply, bytes, (gssize)(one * size));
	return reply->len > REPLY_LIMIT ? 0 : size;
}

Embedder *
embedder_new(const json_t *options, int root, Secrets *secrets, const int *stop,
    EmbedMeter *meter, GError **err)
{
	const char *key_name = field_str(options, "key");
	const char *key = key_name ? secrets_get(secrets, key_name, err) : NULL;
	if (key_name && !key)
		return NULL;

	Embedder *embedder = g_new(Embedder, 1);
	*embedder = (Embedder){ .easy = curl_easy_init(),
		.headers = curl_slist_append(NULL, "Content-Type: application/json"),
		.model = g_strdup(field_str(options, "name")),
		.secrets = secrets,
		.stop = stop,
		.meter = meter,
		.price = embed_price(options, root) };
	embedder->multi = curl_multi_init();
	const char *base = field_str(options, "url");
	g_autofree char *url = g_str_has_suffix(base, "/embeddings")
	    ? g_strdup(base)
	    : g_build_path("/", base, "embeddings", NULL);
	CURL *easy = embedder->easy;
	http_aim(easy, url);
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, embedder->headers);
	curl_easy_setopt(easy, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
	curl_easy_setopt(easy, CURLOPT_XOAUTH2_BEARER, key);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
	return embedder;
}

void
embedder_free(Embedder *embedder)
{
	curl_easy_cleanup(embedder->easy);
	curl_multi_cleanup(embedder->multi);
	curl_slist_free_all(embedder->headers);
	g_free(embedder->model);
	g_free(embedder);
}

/* curl_easy_perform(), but quick to notice stop. */
static CURLcode
perform(const Embedder *embedder)
{
	curl_multi_add_handle(embedder->multi, embedder->easy);
	int running = 1, queued = 0;
	while (curl_multi_perform(embedder->multi, &running) == CURLM_OK && running &&
	    !(embedder->stop && g_atomic_int_get(embedder->stop)))
		curl_multi_poll(embedder->multi, NULL, 0, 20, NULL);
	const CURLMsg *done = curl_multi_info_read(embedder->multi, &queued);
	CURLcode code = done ? done->data.result : CURLE_ABORTED_BY_CALLBACK;
	curl_multi_remove_handle(embedder->multi, embedder->easy);
	return code;
}

static json_t *
post(const Embedder *embedder, const char *body, GTimeSpan timeout, GError **err)
{
	g_autoptr(GString) reply = g_string_new(NULL);
	curl_easy_setopt(embedder->easy, CURLOPT_POSTFIELDS, body);
	curl_easy_setopt(embedder->easy, CURLOPT_WRITEDATA, reply);
	curl_easy_setopt(embedder->easy, CURLOPT_TIMEOUT_MS, (long)(timeout / 1000));
	CURLcode code = perform(embedder);
	long status = 0;
	curl_easy_getinfo(embedder->easy, CURLINFO_RESPONSE_CODE, &status);
	if (code == CURLE_OK && status == 200)
		return json_from_text(reply->str, reply->len, err);

	g_autofree char *text = text_decode(reply->str, reply->len, NULL);
	g_autofree char *reason = secrets_quote(embedder->secrets, text, 160);
	if (code != CURLE_OK)
		fail(err, EX_UNAVAILABLE, "%s", curl_easy_strerror(code));
	else
		fail(err, EX_UNAVAILABLE, "HTTP %ld: %s", status, reason);
	return NULL;
}

/* Only the direction matters, so the largest value may as well be 127. */
static void
quantize(const json_t *values, gint8 *vector)
{
	double largest = 0;
	for (size_t i = 0; i < json_array_size(values); i++)
		largest =
		    fmax(largest, fabs(json_number_value(json_array_get(values, i))));
	for (size_t i = 0; largest > 0 && i < json_array_size(values); i++)
		vector[i] = (gint8)lround(
		    json_number_value(json_array_get(values, i)) / largest * 127);
}

static GBytes *
read_vectors(const json_t *data, size_t count)
{
	size_t size =
	    json_array_size(json_object_get(json_array_get(data, 0), "embedding"));
	if (json_array_size(data) != count || !size || size > MAX_DIMENSIONS)
		return NULL;
	g_autofree gint8 *vectors = g_malloc0(count * size);
	for (size_t i = 0; i < count; i++) {
		const json_t *item = json_array_get(data, i);
		const json_t *values = json_object_get(item, "embedding");
		size_t place =
		    json_object_get(item, "index") ? (size_t)field_int(item, "index") : i;
		if (place >= count || json_array_size(values) != size)
			return NULL;
		quantize(values, vectors + place * size);
	}
	return g_bytes_new_take(g_steal_pointer(&vectors), count * size);
}

/* Whether the last request was sent, and not refused: one that we gave up on counts. */
static bool
may_be_billed(const Embedder *embedder)
{
	long sent = 0, status = 0;
	curl_easy_getinfo(embedder->easy, CURLINFO_REQUEST_SIZE, &sent);
	curl_easy_getinfo(embedder->easy, CURLINFO_RESPONSE_CODE, &status);
	return sent && status < 300;
}

GBytes *
embed(Embedder *embedder, json_t *texts, GTimeSpan timeout, GError **err)
{
	g_autoptr(json_t) request =
	    json_pack("{ss sO}", "model", embedder->model, "input", texts);
	g_autofree char *body = json_to_text(request);
	gint64 estimate = (gint64)strlen(body) / BYTES_PER_TOKEN;
	if (!embed_meter_allows(embedder->meter, embedder->price, estimate)) {
		fail(err, EX_TEMPFAIL, "too little is left of today's budget");
		return NULL;
	}
	g_autoptr(json_t) reply = post(embedder, body, timeout, err);
	const json_t *usage = json_object_get(reply, "usage");
	if (may_be_billed(embedder))
		embed_meter_add(embedder->meter, embedder->price,
		    MAX(field_count(usage, "prompt_tokens"),
		        field_count(usage, "total_tokens"))
		        ?: estimate);
	if (!reply)
		return NULL;
	GBytes *vectors =
	    read_vectors(json_object_get(reply, "data"), json_array_size(texts));
	if (!vectors)
		fail(err, EX_PROTOCOL, "its reply has no vector for each text");
	return vectors;
}

double
vector_cosine(const gint8 *a, const gint8 *b, size_t size)
{
	int ab = 0, aa = 0, bb = 0;
	size_t i = 0;
	/* Sum in blocks of a fixed length, which compilers do with vector instructions.
	 */
	for (; i + 16 <= size; i += 16)
		for (size_t j = 0; j < 16; j++) {
			ab += a[i + j] * b[i + j];
			aa += a[i + j] * a[i + j];
			bb += b[i + j] * b[i + j];
		}
	for (; i < size; i++) {
		ab += a[i] * b[i];
		aa += a[i] * a[i];
		bb += b[i] * b[i];
	}
	return ab ? ab / sqrt((double)aa * bb) : 0;
}
