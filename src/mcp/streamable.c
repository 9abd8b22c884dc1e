/*
 * streamable.c - a link over Streamable HTTP: one POST for each message.
 *
 * An answer comes as JSON, or in a stream of events. A stream that breaks after
 * an event with an id is taken up again from there.
 */
#include <string.h>

#include "base/text.h"
#include "mcp/link.h"
#include "sys/login.h"
#include "sys/sse.h"

/* The client keeps each request's own deadline. */
#define REQUEST_TIMEOUT G_TIME_SPAN_DAY
#define NOTIFICATION_TIMEOUT (5 * G_TIME_SPAN_SECOND)
#define MAX_EMPTY_RESUMES 3

typedef struct {
	Link link;
	Http *http;
	Secrets *secrets;
	char *url, *login;
	GStrv headers;
	char *session;
	GQueue posts;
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
	const char *method;
	LoginWait *login;
	Time issued;   /* of the token that it was sent with */
	bool repeated; /* after a 401 */
	Transfer *transfer;
	GString *json;
	Sse *sse;
	char *last_event;
	int resumes; /* since the last event */
	guint retry_ms;
	guint pause;
	bool answered;
} Post;

static void transmit(Post *post, const char *method);
static LoginReady on_token;

static void
post_free(void *data)
{
	Post *post = data;
	g_queue_remove(&post->streamable->posts, post);
	g_queue_remove(&post->streamable->held, post);
	g_clear_pointer(&post->transfer, http_cancel);
	g_clear_pointer(&post->login, login_cancel);
	g_clear_handle_id(&post->pause, g_source_remove);
	g_clear_pointer(&post->sse, sse_free);
	g_clear_pointer(&post->body, g_bytes_unref);
	g_string_free(post->json, TRUE);
	g_strfreev(post->headers);
	g_free(post->last_event);
	g_free(post);
}

static void
deliver(Post *post, const char *text, size_t size)
{
	g_autoptr(json_t) message = link_parse(text, size);
	if (!message || post->answered)
		return;
	/* An error from before the request was read carries no id of ours. */
	if (json_object_get(message, "error"))
		json_object_set_new(message, "id", json_integer(post->id));
	post->answered =
	    !field_str(message, "method") && field_int(message, "id") == post->id;
	const LinkListener *listener = &post->streamable->link.listener;
	listener->received(message, listener->data);
}

static void
on_event(G_GNUC_UNUSED const char *name, const char *text, size_t size, void *post)
{
	deliver(post, text, size);
}

static bool
on_chunk(const HttpResponse *response, const char *bytes, size_t size, void *data)
{
	Post *post = data;
	Streamable *streamable = post->streamable;
	if (post->opens && !streamable->session)
		streamable->session = g_strdup(http_header(response, "mcp-session-id"));

	const char *type = http_header(response, "content-type") ?: "";
	if (g_ascii_strncasecmp(type, "text/event-stream", 17) == 0)
		sse_feed(post->sse, bytes, size);
	else
		g_string_append_len(post->json, bytes, (gssize)size);
	return !post->answered;
}

static void
resume(void *data)
{
	Post *post = data;
	post->pause = 0;
	g_clear_pointer(&post->body, g_bytes_unref);
	transmit(post, "GET");
}

static bool
resume_later(Post *post)
{
	const char *last = sse_last_id(post->sse);
	if (last && g_strcmp0(last, post->last_event) != 0) {
		g_free(post->last_event);
		post->last_event = g_strdup(last);
		post->resumes = 0;
	}
	if (!post->last_event || post->resumes++ == MAX_EMPTY_RESUMES)
		return false;
	post->retry_ms = sse_retry_ms(post->sse) ?: post->retry_ms;
	post->pause = g_timeout_add_once(post->retry_ms, resume, post);
	return true;
}

static LinkFailure
classify_failure(const Post *post, const HttpResponse *response)
{
	curl_off_t connected = 0;
	curl_easy_getinfo(response->easy, CURLINFO_PRETRANSFER_TIME_T, &connected);
	if (!post->body || response->status / 100 == 2 || response->status >= 500)
		return LINK_BROKEN;
	if (!response->status)
		return connected ? LINK_BROKEN : LINK_UNSENT;
	if (response->status == 404 && post->in_session)
		return LINK_EXPIRED;
	return response->status == 401 || response->status == 403 ||
	        response->status == 429
	    ? LINK_UNSENT
	    : LINK_REJECTED;
}

/* Returns whether the answer may still come. */
static bool
finish_response(Post *post, const HttpResponse *response)
{
	LinkFailure failure = classify_failure(post, response);
	if (failure != LINK_EXPIRED && failure != LINK_UNSENT)
		deliver(post, post->json->str, post->json->len);
	if (post->answered)
		return false;
	if (response->code != CURLE_FILESIZE_EXCEEDED && resume_later(post))
		return true;

	g_autofree char *raw = text_decode(post->json->str, post->json->len, NULL);
	g_autofree char *said = secrets_quote(post->streamable->secrets, raw, 200);
	char *moved = NULL;
	curl_easy_getinfo(response->easy, CURLINFO_REDIRECT_URL, &moved);
	g_autofree char *location =
	    moved ? secrets_quote(post->streamable->secrets, moved, 300) : NULL;
	bool wants_login = response->status == 401 && !post->streamable->login &&
	    http_header(response, "www-authenticate");
	g_autofree char *why = response->error ? g_strdup(response->error)
	    : location
	    ? g_strdup_printf(
	          "HTTP %ld, a redirect to %s, which is not followed; give that URL if you trust it",
	          response->status, location)
	    : g_strdup_printf("HTTP %ld %s%s%s", response->status,
	          *said ? "with " : "and no answer", said,
	          wants_login
	              ? "; to sign in, run 'nightdesk login NAME URL' with the server's name and address"
	              : "");
	const LinkListener *listener = &post->streamable->link.listener;
	listener->lost(post->id, failure, why, listener->data);
	return false;
}

static void
post_end(Post *post)
{
	Streamable *streamable = post->streamable;
	if (post->completes_opening) {
		streamable->holding = false;
		for (Post *held; (held = g_queue_pop_head(&streamable->held));)
			transmit(held, "POST");
	}
	post_free(post);
	if (streamable->closing && g_queue_is_empty(&streamable->posts))
		streamable->link.listener.closed(streamable->link.listener.data);
}

static void
get_token(Post *post, Time refused)
{
	const Streamable *streamable = post->streamable;
	post->login = login_token(streamable->secrets, streamable->login, streamable->url,
	    refused, on_token, post);
}

static void
on_transfer_done(const HttpResponse *response, void *data)
{
	Post *post = data;
	post->transfer = NULL;
	if (response->status == 401 && post->streamable->login && !post->repeated) {
		post->repeated = true;
		get_token(post, post->issued);
	} else if (!post->id || !finish_response(post, response)) {
		post_end(post);
	}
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

/* authorization, unless it is NULL, takes the place of any such header of the pin. */
static void
start_transfer(Post *post, const char *authorization)
{
	const Streamable *streamable = post->streamable;
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	for (char **header = streamable->headers; header && *header; header++)
		if (!authorization ||
		    g_ascii_strncasecmp(*header, "authorization:", 14) != 0)
			g_strv_builder_add(builder, *header);
	if (authorization)
		g_strv_builder_add(builder, authorization);
	if (post->headers)
		g_strv_builder_addv(builder, (const char **)post->headers);
	add_header(builder, "Accept", "application/json, text/event-stream");
	add_header(builder, "Content-Type", post->body ? "application/json" : NULL);
	add_header(builder, "Mcp-Session-Id", streamable->session);
	add_header(builder, "Last-Event-ID", post->last_event);
	g_auto(GStrv) headers = g_strv_builder_end(builder);

	post->in_session = streamable->session != NULL;
	g_string_truncate(post->json, 0);
	g_clear_pointer(&post->sse, sse_free);
	post->sse = sse_new(on_event, post);
	post->transfer = http_start(streamable->http,
	    &(HttpRequest){
	        .url = streamable->url,
	        .method = post->method,
	        .headers = (const char *const *)headers,
	        .body = post->body,
	        .timeout = post->id ? REQUEST_TIMEOUT : NOTIFICATION_TIMEOUT,
	        .limit = MCP_MESSAGE_LIMIT,
	        .chunk = on_chunk,
	        .done = on_transfer_done,
	        .data = post,
	    });
}

static void
on_token(const LoginToken *token, void *data)
{
	Post *post = data;
	post->login = NULL;
	post->issued = token->issued;
	if (token->header) {
		start_transfer(post, token->header);
		return;
	}
	const LinkListener *listener = &post->streamable->link.listener;
	if (post->id)
		listener->lost(post->id, post->body ? LINK_UNSENT : LINK_BROKEN,
		    token->error, listener->data);
	post_end(post);
}

static void
transmit(Post *post, const char *method)
{
	post->method = method;
	if (post->streamable->login)
		get_token(post, 0);
	else
		start_transfer(post, NULL);
}

static Post *
post_new(Streamable *streamable, const char *const *headers)
{
	Post *post = g_new(Post, 1);
	*post = (Post){
		.streamable = streamable,
		.headers = g_strdupv((char **)headers),
		.json = g_string_new(NULL),
		.retry_ms = 1000,
	};
	g_queue_push_tail(&streamable->posts, post);
	return post;
}

static void
send_message(Link *link, const json_t *message, const char *const *headers)
{
	Streamable *streamable = (Streamable *)link;
	Post *post = post_new(streamable, headers);
	post->id = field_str(message, "method") ? field_int(message, "id") : 0;
	post->body = bytes_take_text(json_to_text(message));
	post->opens = field_is(message, "method", "initialize");
	post->completes_opening =
	    field_is(message, "method", "notifications/initialized");
	if (post->opens)
		g_clear_pointer(&streamable->session, g_free);

	/* Hold requests until "initialized" is answered: POSTs may overtake each other.
	 */
	if (streamable->holding && post->id)
		g_queue_push_tail(&streamable->held, post);
	else
		transmit(post, "POST");
	streamable->holding |= post->completes_opening;
}

static void
forget(Link *link, gint64 id)
{
	for (GList *it = ((Streamable *)link)->posts.head; it; it = it->next)
		if (((Post *)it->data)->id == id) {
			post_free(it->data);
			return;
		}
}

static void
close_link(Link *link, const char *const *headers)
{
	Streamable *streamable = (Streamable *)link;
	streamable->closing = true;
	if (streamable->session)
		transmit(post_new(streamable, headers), "DELETE");
	else if (g_queue_is_empty(&streamable->posts))
		link->listener.closed(link->listener.data);
}

static void
free_link(Link *link)
{
	Streamable *streamable = (Streamable *)link;
	while (!g_queue_is_empty(&streamable->posts))
		post_free(g_queue_peek_head(&streamable->posts));
	g_strfreev(streamable->headers);
	g_free(streamable->session);
	g_free(streamable->url);
	g_free(streamable->login);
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
		.login = g_strdup(server->login),
		.headers = g_strdupv((char **)server->headers),
	};
	return &streamable->link;
}
