#include "mcp/client.h"

#include "base/clock.h"
#include "base/error.h"
#include "mcp/link.h"
#include "mcp/wire.h"

/* Some servers with sessions ignore a method that they do not know. */
#define DISCOVERY_MS 3000
#define MAX_SENDS 8

struct McpClient {
	Link *link;
	const Secrets *secrets;
	const char *version; /* NULL until it is open */
	gint64 last_id;
	gint64 discover, initialize; /* the ids of those that await an answer, or 0 */
	guint discovery_timer;
	GQueue requests;
	GQueue events; /* from the link */
	guint reader;
	bool over_http, closed;
};

struct McpRequest {
	McpClient *client;
	McpRequestSpec spec;
	gint64 id; /* 0 while it is not with the server */
	int sends;
	guint deadline;
	bool failing;
};

/* What the link reported: a message, or a failure. */
typedef struct {
	json_t *message;
	gint64 id;
	LinkFailure failure;
	char *why;
} LinkEvent;

/* Takes the message. */
static void
post(McpClient *client, const char *version, json_t *message, json_t *schema)
{
	g_auto(GStrv) headers = wire_headers(version, message, schema);
	client->link->send(client->link, message, (const char *const *)headers);
	json_decref(message);
}

static void
forget(McpClient *client, gint64 *id)
{
	if (*id && client->link->forget)
		client->link->forget(client->link, *id);
	*id = 0;
}

static void
request_free(McpRequest *request)
{
	forget(request->client, &request->id);
	g_queue_remove(&request->client->requests, request);
	g_clear_handle_id(&request->deadline, g_source_remove);
	json_decref(request->spec.params);
	json_decref(request->spec.schema);
	g_free(request);
}

static void
request_finish(McpRequest *request, McpResponse answer)
{
	McpRequestSpec spec = request->spec;
	answer.delivered |= answer.unknown;
	request_free(request);
	spec.answered(&answer, spec.data);
}

static void
request_send(McpRequest *request)
{
	McpClient *client = request->client;
	const McpRequestSpec *spec = &request->spec;
	forget(client, &request->id);
	request->id = ++client->last_id;
	request->sends++;
	post(client, client->version,
	    wire_message(client->version, request->id, spec->method, spec->params),
	    spec->schema);
}

static McpRequest *
request_find(const McpClient *client, gint64 id)
{
	for (const GList *it = client->requests.head; it; it = it->next)
		if (((McpRequest *)it->data)->id == id)
			return it->data;
	return NULL;
}

static void
end_handshake(McpClient *client, const char *version)
{
	forget(client, &client->discover);
	forget(client, &client->initialize);
	g_clear_handle_id(&client->discovery_timer, g_source_remove);
	client->version = version;
}

static void
open_with(McpClient *client, const char *version)
{
	end_handshake(client, version);
	if (!g_str_equal(version, MCP_STATELESS))
		post(client, version,
		    wire_message(version, 0, "notifications/initialized", NULL), NULL);
	for (McpRequest *request; (request = request_find(client, 0));)
		request_send(request);
}

/* Fails every request but those that the callbacks make, which start a new handshake. */
static void
fail_all(McpClient *client, const char *why, bool may_have_acted)
{
	end_handshake(client, NULL);
	for (GList *it = client->requests.head; it; it = it->next)
		((McpRequest *)it->data)->failing = true;
	for (McpRequest *request;
	     (request = g_queue_peek_head(&client->requests)) && request->failing;)
		request_finish(request,
		    (McpResponse){
		        .error = why, .unknown = request->id && may_have_acted });
}

static void
initialize(McpClient *client)
{
	g_clear_handle_id(&client->discovery_timer, g_source_remove);
	if (client->initialize)
		return;
	client->initialize = ++client->last_id;
	post(client, NULL, wire_initialize(client->initialize), NULL);
}

static void
on_discovery_timeout(void *data)
{
	McpClient *client = data;
	client->discovery_timer = 0;
	initialize(client);
}

static void
discover(McpClient *client)
{
	client->discover = ++client->last_id;
	if (!client->over_http)
		client->discovery_timer =
		    g_timeout_add_once(DISCOVERY_MS, on_discovery_timeout, client);
	post(client, MCP_STATELESS,
	    wire_message(MCP_STATELESS, client->discover, "server/discover", NULL), NULL);
}

static char *
error_text(const McpClient *client, const json_t *message)
{
	const json_t *error = json_object_get(message, "error");
	g_autofree char *words = secrets_quote(
	    client->secrets, field_str(error, "message") ?: "no result", 2000);
	return g_strdup_printf("the server says: %s (%" G_GINT64_FORMAT ")", words,
	    field_int(error, "code"));
}

static bool
refuses_all_but_stateless(const json_t *message)
{
	const json_t *error = json_object_get(message, "error");
	const json_t *supported =
	    json_object_get(json_object_get(error, "data"), "supported");
	return field_int(error, "code") == MCP_VERSION_UNSUPPORTED &&
	    (!supported || strings_have(supported, MCP_STATELESS));
}

static void
discovered(McpClient *client, const json_t *message)
{
	const json_t *result = json_object_get(message, "result");
	gint64 code = field_int(json_object_get(message, "error"), "code");
	forget(client, &client->discover);
	if (strings_have(json_object_get(result, "supportedVersions"), MCP_STATELESS) ||
	    code == MCP_HEADER_MISMATCH || code == MCP_CAPABILITY_MISSING)
		open_with(client, MCP_STATELESS);
	else
		initialize(client);
}

static void
initialized(McpClient *client, const json_t *message)
{
	const char *offered =
	    field_str(json_object_get(message, "result"), "protocolVersion");
	const char *version = refuses_all_but_stateless(message)
	    ? MCP_STATELESS
	    : wire_known_version(offered);
	if (version) {
		open_with(client, version);
		return;
	}
	g_autofree char *why = offered
	    ? g_strdup_printf(
	          "the server speaks revision %s of MCP, which we do not", offered)
	    : error_text(client, message);
	fail_all(client, why, false);
}

static void
answered(McpRequest *request, const json_t *message)
{
	json_t *result = json_object_get(message, "result");
	g_autoptr(GError) err = NULL;
	if (!json_is_object(result)) {
		g_autofree char *why = error_text(request->client, message);
		fail(&err, EX_PROTOCOL, "%s", why);
	} else if (field_is(result, "resultType", "input_required")) {
		if (request->sends >= MAX_SENDS) {
			fail(&err, EX_PROTOCOL, "the server keeps asking for input");
		} else if (wire_supply_input(request->spec.params, result, &err)) {
			request_send(request);
			return;
		}
	}
	request_finish(request,
	    (McpResponse){ .result = err ? NULL : result,
	        .error = err ? err->message : NULL,
	        .delivered = true });
}

static void
read_message(McpClient *client, const json_t *message)
{
	if (field_str(message, "method")) {
		if (json_object_get(message, "id"))
			post(client, client->version, wire_answer(message), NULL);
		return;
	}
	gint64 id = field_int(message, "id");
	if (!id)
		return;
	McpRequest *request = request_find(client, id);
	if (id == client->discover)
		discovered(client, message);
	else if (id == client->initialize)
		initialized(client, message);
	else if (request)
		answered(request, message);
}

static void
read_failure(McpClient *client, const LinkEvent *event)
{
	McpRequest *request = event->id ? request_find(client, event->id) : NULL;
	bool in_discovery = client->discover && !client->initialize &&
	    (!event->id || event->id == client->discover);
	if (in_discovery && event->failure != LINK_UNSENT) {
		/* Some servers die of a method that they do not know. */
		forget(client, &client->discover);
		initialize(client);
	} else if (!event->id || event->id == client->discover ||
	    event->id == client->initialize) {
		fail_all(client, event->why, !event->id && event->failure == LINK_BROKEN);
	} else if (request && event->failure == LINK_EXPIRED &&
	    request->sends < MAX_SENDS) {
		request->id = 0;
		client->version = NULL;
		initialize(client);
	} else if (request) {
		request_finish(request,
		    (McpResponse){
		        .error = event->why, .unknown = event->failure == LINK_BROKEN });
	}
}

static void
link_event_free(void *data)
{
	LinkEvent *event = data;
	json_decref(event->message);
	g_free(event->why);
	g_free(event);
}

static void
read_events(void *data)
{
	McpClient *client = data;
	for (LinkEvent *event; (event = g_queue_pop_head(&client->events));
	     link_event_free(event))
		if (event->message)
			read_message(client, event->message);
		else
			read_failure(client, event);
	client->reader = 0;
}

static void
queue_event(McpClient *client, LinkEvent event)
{
	g_queue_push_tail(&client->events, g_memdup2(&event, sizeof event));
	if (!client->reader)
		client->reader = g_timeout_add_once(0, read_events, client);
}

static void
received(json_t *message, void *client)
{
	queue_event(client, (LinkEvent){ .message = json_incref(message) });
}

static void
lost(gint64 id, LinkFailure failure, const char *why, void *client)
{
	queue_event(
	    client, (LinkEvent){ .id = id, .failure = failure, .why = g_strdup(why) });
}

static void
closed(void *client)
{
	((McpClient *)client)->closed = true;
}

McpClient *
mcp_client_new(const McpServer *server)
{
	McpClient *client = g_new0(McpClient, 1);
	LinkListener listener = { received, lost, closed, client };
	client->secrets = server->secrets;
	client->over_http = server->url != NULL;
	client->link = client->over_http ? link_over_http(server, listener)
	                                 : link_over_stdio(server, listener);
	return client;
}

void
mcp_client_free(McpClient *client)
{
	while (!mcp_client_is_idle(client))
		request_free(g_queue_peek_head(&client->requests));
	client->link->free(client->link);
	g_clear_handle_id(&client->discovery_timer, g_source_remove);
	g_clear_handle_id(&client->reader, g_source_remove);
	g_queue_clear_full(&client->events, link_event_free);
	g_free(client);
}

bool
mcp_client_is_idle(const McpClient *client)
{
	return client->requests.length == 0;
}

void
mcp_client_close(McpClient *client)
{
	g_auto(GStrv) headers = wire_headers(client->version, NULL, NULL);
	end_handshake(client, NULL);
	client->link->close(client->link, (const char *const *)headers);
}

bool
mcp_client_is_closed(const McpClient *client)
{
	return client->closed;
}

/* Not over stateless HTTP, where closing the stream is the cancellation. */
static void
send_cancellation(const McpRequest *request)
{
	McpClient *client = request->client;
	if (!request->id || !client->version ||
	    (client->over_http && g_str_equal(client->version, MCP_STATELESS)))
		return;
	g_autoptr(json_t) params =
	    json_pack("{sI}", "requestId", (json_int_t)request->id);
	post(client, client->version,
	    wire_message(client->version, 0, "notifications/cancelled", params), NULL);
}

static void
timed_out(void *data)
{
	McpRequest *request = data;
	request->deadline = 0;
	send_cancellation(request);
	g_autofree char *span = duration_format(request->spec.timeout);
	g_autofree char *why =
	    g_strconcat("the server did not answer within ", span, NULL);
	request_finish(
	    request, (McpResponse){ .error = why, .unknown = request->id != 0 });
}

McpRequest *
mcp_request(McpClient *client, const McpRequestSpec *spec)
{
	McpRequest *request = g_new(McpRequest, 1);
	*request = (McpRequest){ .client = client, .spec = *spec };
	request->spec.params = json_deep_copy(spec->params);
	json_incref(spec->schema);
	request->deadline = g_timeout_add_once(
	    MIN(spec->timeout / G_TIME_SPAN_MILLISECOND, G_MAXINT), timed_out, request);
	g_queue_push_tail(&client->requests, request);

	if (client->version)
		request_send(request);
	else if (!client->discover && !client->initialize)
		discover(client);
	return request;
}

void
mcp_request_cancel(McpRequest *request)
{
	send_cancellation(request);
	request_free(request);
}
