#include "tools/proxy.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "sys/httpd.h"
#include "sys/login.h"
#include "tools/ca_bundle.h"
#include "tools/credentials.h"
#include "tools/hosts.h"
#include "tools/tunnel.h"

#define MAX_BODY (16 * MIB)
#define MAX_CONNECTIONS 64u

typedef struct {
	Tool *tool;
	Secrets *secrets;
	Http *http;
	Httpd *server;
	GList *forwarded; /* of ProxyRequest; their connections are suspended */
	char *ca_bundle;
} Proxy;

/* One request and its answer. */
typedef struct {
	Proxy *proxy;
	struct MHD_Connection *connection;
	char *target; /* as the tool wrote it */
	const Host *host;
	char *url;
	GString *body;
	GPtrArray *headers;
	char *method;
	GBytes *content; /* the whole body, or NULL for none */
	LoginWait *login;
	Time issued; /* of the token that was sent first, or 0 */
	bool repeated;
	Transfer *transfer;
	Tunnel *tunnel; /* follows the transfer, for CONNECT */
} ProxyRequest;

/*
 * Headers are dropped if they describe one hop, or would have the answer come in a form
 * that cannot be redacted: encoded in a way that we do not know, or in pieces.
 */
static bool
is_forwarded(const char *header)
{
	static const char *const dropped[] = { "accept-encoding", "connection",
		"content-length", "expect", "host", "if-range", "keep-alive",
		"proxy-authorization", "proxy-connection", "range", "te", "trailer",
		"transfer-encoding", "upgrade", NULL };
	g_autofree char *name = g_strstrip(g_ascii_strdown(header, -1));
	return !g_strv_contains(dropped, name);
}

static enum MHD_Result
answer(const ProxyRequest *request, unsigned status, struct MHD_Response *response)
{
	enum MHD_Result queued =
	    MHD_queue_response(request->connection, status, response);
	MHD_destroy_response(response);
	return queued;
}

static struct MHD_Response *
response_of(const Proxy *proxy, const GString *body)
{
	g_autoptr(GBytes) redacted = credentials_redact(proxy->secrets, body);
	return MHD_create_response_from_buffer(g_bytes_get_size(redacted),
	    (void *)g_bytes_get_data(redacted, NULL), MHD_RESPMEM_MUST_COPY);
}

static enum MHD_Result
refuse(const ProxyRequest *request, unsigned status, const char *why)
{
	g_autoptr(GString) body = g_string_new(NULL);
	g_string_printf(body, "nightdesk proxy: %s\n", why);
	return answer(request, status, response_of(request->proxy, body));
}

static void
relay(const ProxyRequest *request, const HttpResponse *from)
{
	const Secrets *secrets = request->proxy->secrets;
	struct MHD_Response *response = response_of(request->proxy, from->body);
	for (struct curl_header *header = NULL;
	     (header = curl_easy_nextheader(from->easy, CURLH_HEADER, -1, header));) {
		g_autofree char *value = secrets_redact(secrets, header->value);
		if (is_forwarded(header->name) && !secrets_find(secrets, header->name) &&
		    g_ascii_strcasecmp(header->name, "content-encoding") != 0)
			MHD_add_response_header(response, header->name, value);
	}
	answer(request, from->status, response);
}

/* Hands the connection back to the server, which closes it if no answer is queued. */
static void
resume(ProxyRequest *request)
{
	Proxy *proxy = request->proxy;
	proxy->forwarded = g_list_remove(proxy->forwarded, request);
	g_clear_pointer(&request->tunnel, tunnel_free);
	MHD_resume_connection(request->connection);
	httpd_wake(proxy->server);
}

static LoginReady on_token;

static void
get_token(ProxyRequest *request)
{
	request->login = login_token(request->proxy->secrets, request->host->login,
	    request->url, request->issued, on_token, request);
}

static void
on_answered(const HttpResponse *response, void *data)
{
	ProxyRequest *request = data;
	request->transfer = NULL;
	if (response->status == MHD_HTTP_UNAUTHORIZED && request->host->login &&
	    !request->repeated) {
		request->repeated = true;
		get_token(request);
		return;
	}
	if (response->error)
		refuse(request, MHD_HTTP_BAD_GATEWAY, response->error);
	else
		relay(request, response);
	resume(request);
}

static void
set_options(CURL *easy, void *data)
{
	const ProxyRequest *request = data;
	curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "");
	if (g_str_equal(request->method, "HEAD"))
		curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
	if (request->host->ca) {
		g_autofree char *ca =
		    sandbox_expand(request->proxy->tool->dir, request->host->ca);
		curl_easy_setopt(easy, CURLOPT_CAINFO, ca);
		curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
	}
}

static enum MHD_Result
copy_header(void *data, G_GNUC_UNUSED enum MHD_ValueKind kind, const char *name,
    const char *value)
{
	const ProxyRequest *request = data;
	g_autofree char *start = g_strconcat(name, ":", NULL);
	for (char **ours = request->host->headers; *ours; ours++)
		if (g_ascii_strncasecmp(*ours, start, strlen(start)) == 0)
			return MHD_YES;
	if (request->host->login && g_ascii_strcasecmp(name, "authorization") == 0)
		return MHD_YES;
	if (is_forwarded(name) &&
	    g_regex_match_simple("^[\\w.-]+\\z", name, G_REGEX_RAW, 0)) {
		g_autofree char *spaced = g_strconcat(start, " ", NULL);
		g_ptr_array_add(
		    request->headers, http_header_line(spaced, value ? value : ""));
	}
	return MHD_YES;
}

/* authorization is a further header, or NULL. */
static void
transmit(ProxyRequest *request, const char *authorization)
{
	g_autoptr(GPtrArray) headers = g_ptr_array_new();
	g_ptr_array_extend(headers, request->headers, NULL, NULL);
	g_ptr_array_add(headers, (char *)authorization);
	g_ptr_array_add(headers, NULL);
	request->transfer = http_start(request->proxy->http,
	    &(HttpRequest){ .url = request->url,
	        .method = request->method,
	        .headers = (const char *const *)headers->pdata,
	        .body = request->content,
	        .timeout = request->proxy->tool->timeout,
	        .limit = MAX_BODY,
	        .setup = set_options,
	        .done = on_answered,
	        .data = request });
}

static void
on_token(const LoginToken *token, void *data)
{
	ProxyRequest *request = data;
	request->login = NULL;
	request->issued = token->issued;
	if (token->header) {
		transmit(request, token->header);
		return;
	}
	refuse(request, MHD_HTTP_UNAUTHORIZED, token->error);
	resume(request);
}

static enum MHD_Result
forward(ProxyRequest *request, const char *method)
{
	Proxy *proxy = request->proxy;
	MHD_get_connection_values(
	    request->connection, MHD_HEADER_KIND, copy_header, request);
	for (char **header = request->host->headers; *header; header++) {
		g_autoptr(GError) err = NULL;
		g_autofree char *line = secrets_fill(proxy->secrets, *header, &err);
		if (!line)
			return refuse(request, MHD_HTTP_BAD_GATEWAY, err->message);
		g_ptr_array_add(request->headers, http_header_line("", line));
	}

	request->method = g_strdup(method);
	bool bare = !request->body->len &&
	    (g_str_equal(method, "HEAD") || g_str_equal(method, "GET"));
	g_autoptr(GBytes) body = g_string_free_to_bytes(g_steal_pointer(&request->body));
	request->content = bare ? NULL : g_steal_pointer(&body);
	if (request->host->login)
		get_token(request);
	else
		transmit(request, NULL);
	proxy->forwarded = g_list_prepend(proxy->forwarded, request);
	MHD_suspend_connection(request->connection);
	return MHD_YES;
}

static void
on_tunnel_closed(void *request)
{
	resume(request);
}

static void
on_connected(const HttpResponse *response, void *data)
{
	ProxyRequest *request = data;
	request->transfer = NULL;
	curl_socket_t socket = -1;
	curl_easy_getinfo(response->easy, CURLINFO_ACTIVESOCKET, &socket);
	const union MHD_ConnectionInfo *info = MHD_get_connection_info(
	    request->connection, MHD_CONNECTION_INFO_CONNECTION_FD);
	autoclose int client = fcntl(info->connect_fd, F_DUPFD_CLOEXEC, 0);
	autoclose int server = fcntl(socket, F_DUPFD_CLOEXEC, 0);
	if (response->error || client < 0 || server < 0) {
		refuse(request, MHD_HTTP_BAD_GATEWAY, response->error ?: "no connection");
		resume(request);
		return;
	}
	request->tunnel = tunnel_new(g_steal_fd(&client), g_steal_fd(&server),
	    "HTTP/1.1 200 Connection established\r\n\r\n", on_tunnel_closed, request);
}

/* The URL says http:// so that libcurl starts no TLS, but the proxy is that for HTTPS. */
static void
set_tunnel_options(CURL *easy, void *data)
{
	const ProxyRequest *request = data;
	const char *upstream = g_getenv("https_proxy") ?: g_getenv("HTTPS_PROXY");
	curl_easy_setopt(easy, CURLOPT_CONNECT_ONLY, 1L);
	curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L);
	curl_easy_setopt(easy, CURLOPT_HTTPPROXYTUNNEL, 1L);
	if (upstream && !http_is_loopback(request->url))
		curl_easy_setopt(easy, CURLOPT_PROXY, upstream);
}

static enum MHD_Result
open_tunnel(ProxyRequest *request)
{
	Proxy *proxy = request->proxy;
	g_string_free(g_steal_pointer(&request->body), TRUE);
	request->transfer = http_start(proxy->http,
	    &(HttpRequest){ .url = request->url,
	        .timeout = proxy->tool->timeout,
	        .setup = set_tunnel_options,
	        .done = on_connected,
	        .data = request });
	proxy->forwarded = g_list_prepend(proxy->forwarded, request);
	MHD_suspend_connection(request->connection);
	return MHD_YES;
}

static bool
fail_unlisted(const Tool *tool, GError **err)
{
	if (g_str_equal(tool->dir, tool->desk))
		return fail(
		    err, EX_NOPERM, "this host and port are not in sandbox.hosts");
	return fail(err, EX_NOPERM,
	    "this host and port are not under hosts: in " TOOLS_DIR "/%s/tool.md",
	    tool->name);
}

static bool
route_tunnel(ProxyRequest *request, GError **err)
{
	const Tool *tool = request->proxy->tool;
	g_autofree char *url = g_strconcat("https://", request->target, NULL);
	g_autofree char *name = NULL;
	int port = -1;
	const Host *host =
	    g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &name, &port, NULL)
	    ? hosts_find(tool->hosts, name, port)
	    : NULL;
	if (!host || host->port != port)
		return fail_unlisted(tool, err);
	request->host = host;
	request->url = g_uri_join(
	    G_URI_FLAGS_NONE, "http", NULL, host->name, host->port, "/", NULL, NULL);
	return true;
}

/* The URL is built from the owner's entry, so no two parsers can differ on its host. */
static bool
route(ProxyRequest *request, const char *method, GError **err)
{
	static const char *const methods[] = { "GET", "HEAD", "POST", "PUT", "PATCH",
		"DELETE", "OPTIONS", "PROPFIND", "PROPPATCH", "REPORT", "MKCOL", "COPY",
		"MOVE", NULL };
	if (g_str_equal(method, "CONNECT"))
		return route_tunnel(request, err);
	if (!g_strv_contains(methods, method))
		return fail(err, EX_NOPERM, "the method %s is not passed on", method);

	g_autoptr(GUri) uri = g_uri_parse(
	    request->target, G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED, NULL);
	if (!uri || !g_uri_get_host(uri) || !strchr("/", *g_uri_get_path(uri)))
		return fail(err, EX_NOPERM, "ask for a whole URL, as of any HTTP proxy");
	const Tool *tool = request->proxy->tool;
	const Host *host =
	    hosts_find(tool->hosts, g_uri_get_host(uri), g_uri_get_port(uri));
	if (!host)
		return fail_unlisted(tool, err);

	request->host = host;
	request->url =
	    g_uri_join(G_URI_FLAGS_ENCODED, host->plain ? "http" : "https", NULL,
	        host->name, host->port, g_uri_get_path(uri), g_uri_get_query(uri), NULL);
	return true;
}

/* Called for the head, for each piece of the body, and once more at its end. */
static enum MHD_Result
on_request(G_GNUC_UNUSED void *data, G_GNUC_UNUSED struct MHD_Connection *connection,
    G_GNUC_UNUSED const char *path, const char *method, G_GNUC_UNUSED const char *version,
    const char *piece, size_t *size, void **state)
{
	ProxyRequest *request = *state;
	g_autoptr(GError) err = NULL;
	if (!request->host)
		return route(request, method, &err)
		    ? MHD_YES
		    : refuse(request, MHD_HTTP_FORBIDDEN, err->message);
	if (!request->body) /* a tunnel has closed, or no answer could be queued */
		return MHD_NO;
	if (g_str_equal(method, "CONNECT"))
		return *size ? MHD_NO : open_tunnel(request);

	bool too_large = request->body->len > MAX_BODY;
	if (!*size)
		return too_large ? refuse(request, MHD_HTTP_CONTENT_TOO_LARGE,
		                       "the request is larger than 16 MiB")
		                 : forward(request, method);
	if (!too_large)
		g_string_append_len(request->body, piece, *size);
	*size = 0;
	return MHD_YES;
}

static void *
request_new(void *proxy, const char *target, struct MHD_Connection *connection)
{
	ProxyRequest *request = g_new(ProxyRequest, 1);
	*request = (ProxyRequest){ .proxy = proxy,
		.connection = connection,
		.target = g_strdup(target ? target : ""),
		.body = g_string_new(NULL),
		.headers = g_ptr_array_new_with_free_func(g_free) };
	return request;
}

static void
request_free(G_GNUC_UNUSED void *data, G_GNUC_UNUSED struct MHD_Connection *connection,
    void **state, G_GNUC_UNUSED enum MHD_RequestTerminationCode why)
{
	g_autofree ProxyRequest *request = g_steal_pointer(state);
	if (!request)
		return;
	if (request->body)
		g_string_free(request->body, TRUE);
	g_ptr_array_unref(request->headers);
	g_bytes_unref(request->content);
	g_free(request->method);
	g_free(request->target);
	g_free(request->url);
}

static void
serve(void *data, int listener)
{
	Proxy *proxy = data;
	struct MHD_Daemon *daemon =
	    MHD_start_daemon(HTTPD_FLAGS, 0, NULL, NULL, on_request, NULL,
	        MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
	        MAX_CONNECTIONS, MHD_OPTION_URI_LOG_CALLBACK, request_new, proxy,
	        MHD_OPTION_NOTIFY_COMPLETED, request_free, NULL, MHD_OPTION_END);
	proxy->server = daemon ? httpd_new(daemon) : NULL;
}

static void
proxy_free(void *data)
{
	Proxy *proxy = data;
	for (const GList *link = proxy->forwarded; link; link = link->next) {
		ProxyRequest *request = link->data;
		g_clear_pointer(&request->transfer, http_cancel);
		g_clear_pointer(&request->login, login_cancel);
		g_clear_pointer(&request->tunnel, tunnel_free);
		MHD_resume_connection(request->connection);
	}
	g_list_free(proxy->forwarded);
	g_clear_pointer(&proxy->server, httpd_free);
	if (proxy->ca_bundle)
		unlink(proxy->ca_bundle);
	g_free(proxy->ca_bundle);
	tool_unref(proxy->tool);
	g_free(proxy);
}

SpawnProxy
proxy_new(Tool *tool, Secrets *secrets, Http *http)
{
	Proxy *proxy = g_new(Proxy, 1);
	*proxy = (Proxy){ .tool = tool_ref(tool),
		.secrets = secrets,
		.http = http,
		.ca_bundle = ca_bundle_write(tool) };
	return (SpawnProxy){ serve, proxy_free, proxy, proxy->ca_bundle };
}
