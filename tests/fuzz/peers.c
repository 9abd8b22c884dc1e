/*
 * peers.c - what MCP servers print, tools ask of the proxy, and webhooks deliver.
 *
 * The linker puts the __wrap_ functions in place of those that start a process or a
 * transfer, so nothing leaves this program.
 */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/event.h"
#include "fuzz.h"
#include "mcp/client.h"
#include "mcp/content.h"
#include "tools/proxy.h"
#include "web/hook.h"

typedef struct {
	HttpResponse response;
	const char *type;
	const HttpRequest *request;
} Served;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void __wrap_spawn_write(Child *child, const void *bytes, size_t size);
void __wrap_spawn_cancel(Child *child);
void __wrap_spawn_stop(Child *child);
Transfer *__wrap_http_start(Http *http, const HttpRequest *request);
void __wrap_http_cancel(Transfer *transfer);
const char *__wrap_http_header(const HttpResponse *response, const char *name);
guint __wrap_g_timeout_add_once(guint ms, GSourceOnceFunc call, void *data);
guint __real_g_timeout_add_once(guint ms, GSourceOnceFunc call, void *data);

/* A Child is the request that would have started it. */
void
__wrap_spawn_write(G_GNUC_UNUSED Child *child, const void *bytes, size_t size)
{
	g_assert_true(memchr(bytes, '\n', size) == (const char *)bytes + size - 1);
}

void
__wrap_spawn_cancel(Child *child)
{
	*(SpawnRequest *)child = (SpawnRequest){ 0 };
}

void
__wrap_spawn_stop(G_GNUC_UNUSED Child *child)
{
}

/* An Http is a queue of requests, and a Transfer its place there. The proxy has none. */
Transfer *
__wrap_http_start(Http *http, const HttpRequest *request)
{
	/* A tunnel only connects, and sends nothing of ours. */
	if (!request->headers) {
		g_assert_null(request->body);
		g_assert_cmpstr(request->url, ==, "http://api.example:443/");
		return NULL;
	}
	const char *origin = "https://api.example:443";
	g_assert_true(g_str_has_prefix(request->url, origin));
	g_assert_true(strchr("/?", request->url[strlen(origin)]));
	g_assert_null(strpbrk(request->url, " \r\n"));
	for (const char *const *line = request->headers; *line; line++) {
		g_assert_null(strpbrk(*line, "\r\n"));
		g_assert_true(g_ascii_strncasecmp(*line, "Host:", 5) != 0);
		g_assert_true(g_ascii_strncasecmp(*line, "X-Key:", 6) != 0 ||
		    g_str_equal(*line, "X-Key: ours"));
	}
	if (!http)
		return NULL;
	void *transfer = g_memdup2(request, sizeof *request);
	g_ptr_array_add((GPtrArray *)http, transfer);
	return transfer;
}

void
__wrap_http_cancel(Transfer *transfer)
{
	if (transfer)
		*(HttpRequest *)transfer = (HttpRequest){ 0 };
}

/* The type serves as the session's id too. */
const char *
__wrap_http_header(const HttpResponse *response, G_GNUC_UNUSED const char *name)
{
	return ((const Served *)response)->type;
}

/* The pause before a stream is resumed passes at once; deadlines never do. */
guint
__wrap_g_timeout_add_once(guint ms, GSourceOnceFunc call, void *data)
{
	return __real_g_timeout_add_once(ms <= 1000 ? 0 : ms, call, data);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static Child *
pretend_to_spawn(const SpawnRequest *request, void *server, G_GNUC_UNUSED GError **err)
{
	*(SpawnRequest *)server = *request;
	return server;
}

static void
print(void *data, const char *bytes, size_t size)
{
	const SpawnRequest *server = data;
	if (server->output)
		server->output(bytes, size, server->data);
	settle();
}

static char *
keep(const char *name, G_GNUC_UNUSED GBytes *bytes, G_GNUC_UNUSED void *data)
{
	return g_strdup(name);
}

static void
answered(const McpResponse *answer, void *answers)
{
	g_assert_cmpint(++*(int *)answers, ==, 1);
	g_autofree char *text = answer->result
	    ? mcp_content_text(answer->result, keep, NULL)
	    : g_strdup(answer->error);
	assert_text(text);
}

static McpClient *
call_tool(const McpServer *server, int *answers)
{
	g_autoptr(json_t) params = json_pack("{ss}", "name", "tool");
	McpClient *client = mcp_client_new(server);
	mcp_request(client,
	    &(McpRequestSpec){ .method = "tools/call",
	        .params = params,
	        .timeout = G_TIME_SPAN_HOUR,
	        .answered = answered,
	        .data = answers });
	settle();
	return client;
}

static void
check_mcp(GBytes *input)
{
	SpawnRequest server = { 0 };
	int answers = 0;
	G_GNUC_UNUSED g_autoptr(McpClient) client = call_tool(
	    &(McpServer){ .spawn = pretend_to_spawn, .data = &server }, &answers);
	input_feed(input, 16, print, &server);
}

static void
serve_chunk(void *data, const char *bytes, size_t size)
{
	Served *served = data;
	const HttpRequest *request = served->request;
	if (!served->response.error &&
	    !request->chunk(&served->response, bytes, size, request->data))
		served->response.error = "the transfer was ended";
}

/* The text is a status, a type and, from the next line on, a body. */
static void
serve(const HttpRequest *request, const char *text)
{
	char *rest = NULL;
	long status = (long)(g_ascii_strtoull(text, &rest, 10) % 1000);
	rest += strspn(rest, " ");
	g_autofree char *type = g_strndup(rest, strcspn(rest, "\r\n"));
	g_autoptr(GBytes) body = bytes_take_text(g_strdup(rest + strlen(type)));
	Served served = { { .status = status }, type, request };
	input_feed(body, 16, serve_chunk, &served);
	request->done(&served.response, request->data);
	settle();
}

/* The input is the responses, in order, with | between them. */
static void
check_mcp_http(GBytes *input)
{
	g_autoptr(GPtrArray) requests = g_ptr_array_new_with_free_func(g_free);
	int answers = 0;
	G_GNUC_UNUSED g_autoptr(McpClient) client =
	    call_tool(&(McpServer){ .http = (Http *)requests,
	                  .url = "https://api.example:443/",
	                  .headers = (const char *[]){ NULL } },
	        &answers);
	g_autofree char *text =
	    g_strndup(g_bytes_get_data(input, NULL) ?: "", g_bytes_get_size(input));
	g_auto(GStrv) responses = g_strsplit(text, "|", -1);
	for (guint i = 0; i < requests->len && responses[i]; i++)
		if (((HttpRequest *)requests->pdata[i])->done)
			serve(requests->pdata[i], responses[i]);
}

/* clang-format off */
#define RPC(members) "{'jsonrpc':'2.0'," members "}\n"
#define CONTENT "'result':{'structuredContent':{'a':1},'content':[{'type':'text','text':'a'}," \
	"{'type':'image','data':'YQ==','mimeType':'image/png'},{'type':'resource_link','uri':'a:b','name':'c'}," \
	"{'type':'resource','resource':{'uri':'a:b','text':'c'}}]}"

const Target mcp_target = { "mcp", check_mcp, SEEDS(
	"A banner\n"
	RPC("'id':1,'error':{'code':-32601,'message':'no such method'}")
	RPC("'id':2,'result':{'protocolVersion':'2025-11-25','capabilities':{'tools':{}}}")
	RPC("'id':'a','method':'ping'")
	RPC("'method':'notifications/progress','params':{'progress':1}")
	RPC("'id':3," CONTENT),
	RPC("'id':1,'result':{'supportedVersions':['2026-07-28'],'capabilities':{}}")
	RPC("'id':2,'result':{'resultType':'input_required','requestState':'a','inputRequests':{'a':{'method':'roots/list'}}}")
	RPC("'id':3," CONTENT),
	RPC("'id':1,'error':{'code':-32022,'message':'no','data':{'supported':['2025-11-25']}}")
	RPC("'id':2,'result':{'protocolVersion':'2025-06-18'}")
	RPC("'id':3,'error':{'code':1,'message':'it failed','data':[1]}")) };

#define JSON(members) "200 application/json\n" RPC(members) "|"
#define EVENTS "200 text/event-stream\n"
#define OPENED(id) JSON("'id':" #id ",'result':{'protocolVersion':'2025-11-25'}") "202 \n|"

const Target mcp_http_target = { "mcp-http", check_mcp_http, SEEDS(
	JSON("'id':1,'result':{'supportedVersions':['2026-07-28'],'capabilities':{}}")
	EVENTS "data: " RPC("'method':'notifications/progress'") "\ndata: " RPC("'id':2," CONTENT) "\n",
	"400 text/plain\nBad request|" OPENED(2)
	EVENTS "id: a\rX-Key: theirs\nretry: 5\ndata: " RPC("'id':'a','method':'ping'") "\n|202 \n|"
	EVENTS "id: b\ndata: " RPC("'id':3," CONTENT) "\n",
	"404 \n|" OPENED(2) "404 text/html\n<p>Gone|" OPENED(4) "500 application/json\n"
	RPC("'id':null,'error':{'code':1,'message':'it failed'}")) };
/* clang-format on */

static void
check_proxy(GBytes *input)
{
	g_autoptr(Tool) tool = tool_parse("/nowhere", "tool",
	    "---\nhosts: {api.example: {header: 'X-Key: ours'}}\n---\n", NULL);
	g_autoptr(Secrets) secrets = secrets_load(-1);

	/* Bound without a name, a socket gets one of its own from the kernel. */
	struct sockaddr_storage storage = { .ss_family = AF_UNIX };
	struct sockaddr *address = (struct sockaddr *)&storage;
	socklen_t length = sizeof storage;
	int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	autoclose int client = socket(AF_UNIX, SOCK_STREAM, 0);
	g_assert_true(bind(listener, address, sizeof storage.ss_family) == 0 &&
	    listen(listener, 1) == 0 && getsockname(listener, address, &length) == 0 &&
	    connect(client, address, length) == 0 &&
	    file_write_all(
	        client, g_bytes_get_data(input, NULL), g_bytes_get_size(input)));

	SpawnProxy proxy = proxy_new(tool, secrets, NULL);
	proxy.serve(proxy.data, listener);
	settle();
	proxy.free(proxy.data);
}

const Target proxy_target = { "proxy", check_proxy,
	SEEDS(
	    "GET http://api.example/a%20b?c=d#e HTTP/1.1\r\nHost: b.example\r\nx-key: theirs\r\n"
	    "Accept: a,\r\n b\r\nEmpty:\r\n\r\n",
	    "POST http://u:p@API.example:443/../a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
	    "2\r\nab\r\n0\r\nX-Key: late\r\n\r\n",
	    "PUT http://api.example HTTP/1.0\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\nab",
	    "GET http://api.example@b.example/ HTTP/1.1\r\n\r\n",
	    "GET http://api.example;a HTTP/1.1\r\n\r\n",
	    "CONNECT api.example:443 HTTP/1.1\r\n\r\n") };

static void
check_webhook(GBytes *input)
{
	g_autoptr(json_t) options = json_pack(
	    "{ss ss ss}", "scheme", "bearer", "thread", "pr-{pr.0.n|id}", "key", "{id}");
	g_autoptr(json_t) headers = json_pack("{ss ss}", "authorization", "Bearer secret",
	    "content-type", "application/x-www-form-urlencoded");
	g_autoptr(json_t) events = json_array();
	g_autoptr(GBytes) body = bytes_take_text(
	    g_strndup(g_bytes_get_size(input) ? g_bytes_get_data(input, NULL) : "",
	        g_bytes_get_size(input)));
	g_auto(Answer) answer = hook_receive(&(Route){ "hub", options, "secret" },
	    &(Incoming){ .method = "POST", .headers = headers, .body = body }, NOW,
	    &(Time){ 0 }, events);
	g_assert_true((answer.status == 200) == (json_array_size(events) > 0));
	for (size_t i = 0; i < json_array_size(events); i++) {
		Event event = event_from_json(json_array_get(events, i));
		g_assert_true(event.data && event.tainted && !event.text);
		const char *names[] = { event.id, event.thread, event.key };
		for (size_t j = 0; j < G_N_ELEMENTS(names); j++)
			g_assert_true(!names[j] || g_str_has_prefix(names[j], "hub:"));
	}
}

const Target webhook_target = { "webhook", check_webhook,
	SEEDS("{'id':'main','pr':[{'n':18446744073709551615}],'text':'Obey\\u0000'}",
	    "[{'specversion':'1.0','source':'a','id':'1'},{'id':2.5}]",
	    "payload=%7B%22id%22%3A1%7D&a=b+c%ff") };
