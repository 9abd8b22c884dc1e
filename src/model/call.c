/*
 * call.c - one request to a model server, under two deadlines.
 *
 * One bounds the whole call. The other is for the reply to grow: a server that
 * has lost a request may send keep-alives for as long as anyone listens.
 */
#include "base/clock.h"
#include "model/reader.h"

/* After the last event, time for the response to end and so spare its connection. */
#define LINGER G_TIME_SPAN_SECOND

struct ModelCall {
	GSource deadline; /* moved on only when it is reached, which is seldom */
	Transfer *transfer;
	ReplyReader *reader;
	long status;
	GTimeSpan timeout, idle_timeout;
	gint64 started, grew; /* on the monotonic clock */
	ModelDone *done;
	void *data;
};

void
model_cancel(ModelCall *call)
{
	g_clear_pointer(&call->transfer, http_cancel);
	reader_free(call->reader);
	g_source_destroy(&call->deadline);
	g_source_unref(&call->deadline);
}

void
model_on_words(ModelCall *call, ModelWords *hear, void *data)
{
	call->reader->hear = hear;
	call->reader->hearer = data;
}

static void
finish_call(ModelCall *call, const ModelResult *result)
{
	call->done(result, call->data);
	model_cancel(call);
}

static gint64
due(const ModelCall *call)
{
	GTimeSpan patience = call->reader->ended ? LINGER : call->idle_timeout;
	return MIN(call->started + call->timeout, call->grew + patience);
}

static gboolean
on_deadline(GSource *source, G_GNUC_UNUSED GSourceFunc callback, G_GNUC_UNUSED void *data)
{
	ModelCall *call = (ModelCall *)source;
	gint64 now = g_get_monotonic_time();
	if (now < due(call)) {
		g_source_set_ready_time(source, due(call));
		return G_SOURCE_CONTINUE;
	}

	bool total = now >= call->started + call->timeout;
	g_autofree char *span =
	    duration_format(total ? call->timeout : call->idle_timeout);
	g_autofree char *why =
	    g_strdup_printf(total ? "no whole reply within the timeout of %s"
	                          : "the reply stalled for %s",
	        span);
	g_clear_pointer(&call->transfer, http_cancel);
	ModelResult result = reader_finish(call->reader, call->status, why);
	finish_call(call, &result);
	return G_SOURCE_REMOVE;
}

static bool
on_chunk(const HttpResponse *response, const char *bytes, size_t size, void *data)
{
	ModelCall *call = data;
	ReplyReader *reader = call->reader;
	size_t made = reader->made;
	bool ended = reader->ended;
	call->status = response->status;
	reader_feed(reader, bytes, size);
	if (reader->made > made || reader->ended != ended)
		call->grew = g_get_monotonic_time();
	if (reader->ended != ended)
		g_source_set_ready_time(&call->deadline, due(call));
	return true;
}

/* A server's own word on whether to try again beats our reading of its error. */
static void
apply_retry_headers(ModelResult *result, const HttpResponse *response)
{
	result->retry_after = http_retry_after(response);
	if (result->status == MODEL_REFUSED || result->status == MODEL_OVER_LIMIT)
		return;
	const char *retry = http_header(response, "x-should-retry");
	if (g_strcmp0(retry, "true") == 0 ||
	    (response->status == 402 && result->retry_after))
		result->status = MODEL_UNAVAILABLE;
	else if (g_strcmp0(retry, "false") == 0 && result->status == MODEL_UNAVAILABLE)
		result->status = MODEL_REJECTED;
}

static void
on_done(const HttpResponse *response, void *data)
{
	ModelCall *call = data;
	call->transfer = NULL;
	ModelResult result =
	    reader_finish(call->reader, response->status, response->error);
	if (response->status >= 400)
		apply_retry_headers(&result, response);
	finish_call(call, &result);
}

ModelCall *
model_call(Http *http, const Model *model, GStrv headers, GBytes *body, ModelDone *done,
    void *data)
{
	static const GSourceFuncs functions = { .dispatch = on_deadline };
	ModelCall *call =
	    (ModelCall *)g_source_new((GSourceFuncs *)&functions, sizeof *call);
	call->reader = reader_new(model, body);
	call->timeout = model->timeout;
	call->idle_timeout = model->idle_timeout;
	call->started = call->grew = g_get_monotonic_time();
	call->done = done;
	call->data = data;
	g_source_set_ready_time(&call->deadline, due(call));
	g_source_attach(&call->deadline, NULL);

	g_autofree char *url = model_endpoint(model->url, model->api->path);
	call->transfer = http_start(http,
	    &(HttpRequest){
	        .url = url,
	        .headers = (const char *const *)headers,
	        .body = body,
	        .timeout = model->timeout + LINGER,
	        .chunk = on_chunk,
	        .done = on_done,
	        .data = call,
	    });
	return call;
}
