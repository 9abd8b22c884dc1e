/*
 * streamable.c - a link over Streamable HTTP: one POST for each message.
 *
 * An answer comes as JSON, or in a stream of events. A stream that breaks after
 * an event with an id is taken up again from there.
 */
#include <string.h>

#include "base/text.h"
#include "mcp/link.h"
#include "sys/sse.h"

/* The client keeps each request's own deadline. */
#define REQUEST_TIMEOUT G_TIME_SPAN_DAY
#define NOTIFICATION_TIMEOUT (5 * G_TIME_SPAN_SECOND)
#define MAX_FRUITLESS_RESUMES 3

typedef struct {
	Link link;
	Http *http;
	const Secrets *secrets;
	char *url;
	GStrv headers;
	char *session;
	GQueue exchanges;
	GQueue held; /* until the server has heard that we are initialized */
	bool holding;
	bool closing;
} Streamable;

typedef struct {
	Streamable *streamable;
	gint64 id; /* 0 unless it is a request */
	bool opens, completes_opening, in_session;
	GStrv headers;
	GBytes *body;
	Transfer *transfer;
	GString *json;
	Sse *sse;
	char *last_event;
	int resumes; /* since the last event */
	guint retry_ms;
	guint pause;
	bool answered;
} Exchange;

static void transmit(Exchange *exchange, const char *method);

static void
exchange_free(void *data)
{
	Exchange *exchange = data;
	g_queue_remove(&exchange->streamable->exchanges, exchange);
	g_queue_remove(&exchange->streamable->held, exchange);
	g_clear_pointer(&exchange->transfer, http_cancel);
	g_clear_handle_id(&exchange->pause, g_source_remove);
	g_clear_pointer(&exchange->sse, sse_free);
	g_clear_pointer(&exchange->body, g_bytes_unref);
	g_string_free(exchange->json, TRUE);
	g_strfreev(exchange->headers);
	g_free(exchange->last_event);
	g_free(exchange);
}

static void
deliver(Exchange *exchange, const char *text, size_t size)
{
	g_autoptr(json_t) message = link_parse(text, size);
	if (!message || exchange->answered)
		return;
	/* An error from before the request was read carries no id of ours. */
	if (json_object_get(message, "error"))
		json_object_set_new(message, "id", json_integer(exchange->id));
	exchange->answered =
	    !field_str(message, "method") && field_int(message, "id") == exchange->id;
	const LinkListener *listener = &exchange->streamable->link.listener;
	listener->received(message, listener->data);
}

static void
event_came(G_GNUC_UNUSED const char *name, const char *text, size_t size, void *exchange)
{
	deliver(exchange, text, size);
}

static bool
chunk_came(const HttpResponse *response, const char *bytes, size_t size, void *data)
{
	Exchange *exchange = data;
	Streamable *streamable = exchange->streamable;
	if (exchange->opens && !streamable->session)
		streamable->session = g_strdup(http_header(response, "mcp-session-id"));

	const char *type = http_header(response, "content-type") ?: "";
	if (g_ascii_strncasecmp(type, "text/event-stream", 17) == 0)
		sse_feed(exchange->sse, bytes, size);
	else
		g_string_append_len(exchange->json, bytes, (gssize)size);
	return !exchange->answered;
}

static void
resume(void *data)
{
	Exchange *exchange = data;
	exchange->pause = 0;
	g_clear_pointer(&exchange->body, g_bytes_unref);
	transmit(exchange, "GET");
}

static bool
resume_later(Exchange *exchange)
{
	const char *last = sse_last_id(exchange->sse);
	if (last && g_strcmp0(last, exchange->last_event) != 0) {
		g_free(exchange->last_event);
		exchange->last_event = g_strdup(last);
		exchange->resumes = 0;
	}
	if (!exchange->last_event || exchange->resumes++ == MAX_FRUITLESS_RESUMES)
		return false;
	exchange->retry_ms = sse_retry_ms(exchange->sse) ?: exchange->retry_ms;
	exchange->pause = g_timeout_add_once(exchange->retry_ms, resume, exchange);
	return true;
}

static Loss
loss_of(const Exchange *exchange, const HttpResponse *response)
{
	curl_off_t connected = 0;
	curl_easy_getinfo(response->easy, CURLINFO_PRETRANSFER_TIME_T, &connected);
	if (!exchange->body || response->status / 100 == 2 || response->status >= 500)
		return LOSS_BROKEN;
	if (!response->status)
		return connected ? LOSS_BROKEN : LOSS_UNSENT;
	if (response->status == 404 && exchange->in_session)
		return LOSS_EXPIRED;
	return response->status == 401 || response->status == 403 ||
	        response->status == 429
	    ? LOSS_UNSENT
	    : LOSS_REJECTED;
}

/* Returns whether the answer may still come. */
static bool
settle(Exchange *exchange, const HttpResponse *response)
{
	Loss loss = loss_of(exchange, response);
	if (loss != LOSS_EXPIRED && loss != LOSS_UNSENT)
		deliver(exchange, exchange->json->str, exchange->json->len);
	if (exchange->answered)
		return false;
	if (response->code != CURLE_FILESIZE_EXCEEDED && resume_later(exchange))
		return true;

	g_autofree char *raw =
	    text_decode(exchange->json->str, exchange->json->len, NULL);
	g_autofree char *said = secrets_quote(exchange->streamable->secrets, raw, 200);
	g_autofree char *why = response->error
	    ? g_strdup(response->error)
	    : g_strdup_printf("HTTP %ld %s%s", response->status,
	          *said ? "with " : "and no answer", said);
	const LinkListener *listener = &exchange->streamable->link.listener;
	listener->lost(exchange->id, loss, why, listener->data);
	return false;
}

static void
transfer_ended(const HttpResponse *response, void *data)
{
	Exchange *exchange = data;
	Streamable *streamable = exchange->streamable;
	exchange->transfer = NULL;
	if (exchange->id && settle(exchange, response))
		return;

	if (exchange->completes_opening) {
		streamable->holding = false;
		for (Exchange *held; (held = g_queue_pop_head(&streamable->held));)
			transmit(held, "POST");
	}
	exchange_free(exchange);
	if (streamable->closing && g_queue_is_empty(&streamable->exchanges))
		streamable->link.listener.closed(streamable->link.listener.data);
}

static void
add_header(GStrvBuilder *headers, const char *name, const char *value)
{
	if (!value)
		return;
	g_autofree char *start = g_strconcat(name, ": ", NULL);
	g_autofree char *line = http_header_line(start, value);
	g_strv_builder_add(headers, line);
}

static void
transmit(Exchange *exchange, const char *method)
{
	const Streamable *streamable = exchange->streamable;
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_addv(builder, (const char **)streamable->headers);
	if (exchange->headers)
		g_strv_builder_addv(builder, (const char **)exchange->headers);
	add_header(builder, "Accept", "application/json, text/event-stream");
	add_header(builder, "Content-Type", exchange->body ? "application/json" : NULL);
	add_header(builder, "Mcp-Session-Id", streamable->session);
	add_header(builder, "Last-Event-ID", exchange->last_event);
	g_auto(GStrv) headers = g_strv_builder_end(builder);

	exchange->in_session = streamable->session != NULL;
	g_string_truncate(exchange->json, 0);
	g_clear_pointer(&exchange->sse, sse_free);
	exchange->sse = sse_new(event_came, exchange);
	exchange->transfer = http_start(streamable->http,
	    &(HttpRequest){
	        .url = streamable->url,
	        .method = method,
	        .headers = (const char *const *)headers,
	        .body = exchange->body,
	        .timeout = exchange->id ? REQUEST_TIMEOUT : NOTIFICATION_TIMEOUT,
	        .limit = MCP_MESSAGE_LIMIT,
	        .chunk = chunk_came,
	        .done = transfer_ended,
	        .data = exchange,
	    });
}

static Exchange *
exchange_new(Streamable *streamable, const char *const *headers)
{
	Exchange *exchange = g_new(Exchange, 1);
	*exchange = (Exchange){
		.streamable = streamable,
		.headers = g_strdupv((char **)headers),
		.json = g_string_new(NULL),
		.retry_ms = 1000,
	};
	g_queue_push_tail(&streamable->exchanges, exchange);
	return exchange;
}

static void
send_message(Link *link, const json_t *message, const char *const *headers)
{
	Streamable *streamable = (Streamable *)link;
	Exchange *exchange = exchange_new(streamable, headers);
	exchange->id = field_str(message, "method") ? field_int(message, "id") : 0;
	exchange->body = bytes_take_text(json_to_text(message));
	exchange->opens = field_is(message, "method", "initialize");
	exchange->completes_opening =
	    field_is(message, "method", "notifications/initialized");
	if (exchange->opens)
		g_clear_pointer(&streamable->session, g_free);

	/* Separate POSTs may overtake each other. */
	if (streamable->holding && exchange->id)
		g_queue_push_tail(&streamable->held, exchange);
	else
		transmit(exchange, "POST");
	streamable->holding |= exchange->completes_opening;
}

static void
forget(Link *link, gint64 id)
{
	for (GList *it = ((Streamable *)link)->exchanges.head; it; it = it->next)
		if (((Exchange *)it->data)->id == id) {
			exchange_free(it->data);
			return;
		}
}

static void
close_link(Link *link, const char *const *headers)
{
	Streamable *streamable = (Streamable *)link;
	streamable->closing = true;
	if (streamable->session)
		transmit(exchange_new(streamable, headers), "DELETE");
	else if (g_queue_is_empty(&streamable->exchanges))
		link->listener.closed(link->listener.data);
}

static void
free_link(Link *link)
{
	Streamable *streamable = (Streamable *)link;
	while (!g_queue_is_empty(&streamable->exchanges))
		exchange_free(g_queue_peek_head(&streamable->exchanges));
	g_strfreev(streamable->headers);
	g_free(streamable->session);
	g_free(streamable->url);
	g_free(streamable);
}

Link *
link_over_http(const McpServer *server, LinkListener listener)
{
	Streamable *streamable = g_new(Streamable, 1);
	*streamable = (Streamable){
		.link = { send_message, forget, close_link, free_link, listener },
		.http = server->http,
		.secrets = server->secrets,
		.url = g_strdup(server->url),
		.headers = g_strdupv((char **)server->headers),
	};
	return &streamable->link;
}
