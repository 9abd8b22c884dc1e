#include "web/server.h"

#include <string.h>

#include "base/error.h"
#include "sys/fd_limit.h"
#include "sys/httpd.h"

/* Further clients wait in the kernel's queue. */
#define MAX_CONNECTIONS 256U

#define UPLOAD_PATIENCE_MS (10 * 60 * 1000)
#define MOST_FORM_PARTS 100

struct Server {
	Httpd *httpd;
	Service service;
	UploadLimit *upload_limit;
	GList *suspended; /* Exchanges */
	bool closing;
};

/* There is one for each connection, and its requests take turns in it. */
struct Exchange {
	Server *server;
	struct MHD_Connection *connection;
	guint deadline;
	GByteArray *body; /* NULL once it is too large */
	size_t limit;
	bool is_upload;
	Answer answer;
	bool suspended;
};

static gboolean
on_deadline(void *data)
{
	Exchange *exchange = data;
	exchange->deadline = 0;
	shutdown(MHD_get_connection_info(
	             exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
	             ->connect_fd,
	    SHUT_RDWR);
	return G_SOURCE_REMOVE;
}

static void
set_deadline(Exchange *exchange)
{
	g_clear_handle_id(&exchange->deadline, g_source_remove);
	exchange->deadline = g_timeout_add(exchange->is_upload || exchange->answer.size
	        ? UPLOAD_PATIENCE_MS
	        : exchange->server->service.patience_ms,
	    on_deadline, exchange);
}

static void
reset_request(Exchange *exchange)
{
	g_clear_pointer(&exchange->body, g_byte_array_unref);
	answer_clear(&exchange->answer);
	exchange->answer = (Answer){ 0 };
}

static void
on_connection(void *data, struct MHD_Connection *connection, void **context,
    enum MHD_ConnectionNotificationCode code)
{
	if (code == MHD_CONNECTION_NOTIFY_STARTED) {
		*context =
		    g_memdup2(&(Exchange){ .server = data, .connection = connection },
		        sizeof(Exchange));
		set_deadline(*context);
		return;
	}
	Exchange *exchange = *context;
	g_clear_handle_id(&exchange->deadline, g_source_remove);
	reset_request(exchange);
	g_free(exchange);
	httpd_wake(((Server *)data)->httpd);
}

static enum MHD_Result
send_answer(Exchange *exchange)
{
	Answer *answer = &exchange->answer;
	struct MHD_Response *response = answer->body
	    ? MHD_create_response_from_buffer(
	          strlen(answer->body), answer->body, MHD_RESPMEM_MUST_COPY)
	    : MHD_create_response_from_fd64(answer->size, g_steal_fd(&answer->file));
	const char *name;
	json_t *value;
	json_object_foreach(answer->headers, name, value)
		MHD_add_response_header(response, name, json_string_value(value));
	MHD_add_response_header(response, "Cache-Control", "no-store");
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	enum MHD_Result result =
	    MHD_queue_response(exchange->connection, answer->status, response);
	MHD_destroy_response(response);
	exchange->is_upload = false;
	set_deadline(exchange);
	reset_request(exchange);
	return result;
}

void
exchange_answer(Exchange *exchange, Answer answer)
{
	Server *server = exchange->server;
	exchange->answer = answer;
	if (!exchange->suspended)
		return;
	exchange->suspended = false;
	server->suspended = g_list_remove(server->suspended, exchange);
	MHD_resume_connection(exchange->connection);
	httpd_wake(server->httpd);
}

static void
suspend(Exchange *exchange)
{
	exchange->suspended = true;
	exchange->server->suspended =
	    g_list_prepend(exchange->server->suspended, exchange);
	g_clear_handle_id(&exchange->deadline, g_source_remove);
	MHD_suspend_connection(exchange->connection);
}

/* Adds a header, cookie or query value; one that is not UTF-8 is left out. */
static enum MHD_Result
add_value(void *object, enum MHD_ValueKind kind, const char *key, const char *value)
{
	g_autofree char *name =
	    kind == MHD_HEADER_KIND ? g_ascii_strdown(key, -1) : g_strdup(key);
	g_autofree char *trimmed = g_strchomp(g_strdup(value ?: ""));
	field_set_str(object, name, trimmed);
	return MHD_YES;
}

static json_t *
values_of(const Exchange *exchange, enum MHD_ValueKind kind)
{
	json_t *object = json_object();
	MHD_get_connection_values(exchange->connection, kind, add_value, object);
	return object;
}

static void
form_part_free(void *data)
{
	FormPart *part = data;
	g_free(part->name);
	g_free(part->type);
	g_free(part->filename);
	g_string_free(part->bytes, TRUE);
	g_free(part);
}

/* Called for each piece of a part; the first is at offset 0, and may be empty. */
static enum MHD_Result
add_to_part(void *data, G_GNUC_UNUSED enum MHD_ValueKind kind, const char *name,
    const char *filename, const char *type, G_GNUC_UNUSED const char *encoding,
    const char *bytes, uint64_t offset, size_t size)
{
	GPtrArray *parts = data;
	if (!offset || !parts->len) {
		FormPart part = { g_utf8_make_valid(name ?: "", -1),
			g_utf8_make_valid(type ?: "", -1),
			filename ? g_utf8_make_valid(filename, -1) : NULL,
			g_string_new(NULL) };
		g_ptr_array_add(parts, g_memdup2(&part, sizeof part));
	}
	g_string_append_len(
	    ((FormPart *)parts->pdata[parts->len - 1])->bytes, bytes, (gssize)size);
	return parts->len <= MOST_FORM_PARTS ? MHD_YES : MHD_NO;
}

/* NULL unless the body is a whole multipart form. */
static GPtrArray *
parse_parts(const Exchange *exchange, const json_t *headers, GBytes *body)
{
	if (!strcasestr(field_str(headers, "content-type") ?: "", "multipart/form-data"))
		return NULL;
	g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(form_part_free);
	struct MHD_PostProcessor *parser =
	    MHD_create_post_processor(exchange->connection, 65536, add_to_part, parts);
	bool whole = parser &&
	    MHD_post_process(
	        parser, g_bytes_get_data(body, NULL), g_bytes_get_size(body)) == MHD_YES;
	whole &= MHD_destroy_post_processor(parser) == MHD_YES;
	return whole ? g_steal_pointer(&parts) : NULL;
}

/* Its members are the caller's, but for method; head_clear() frees them. */
static Incoming
read_head(const Exchange *exchange, const char *method, const char *path)
{
	const void *peer = MHD_get_connection_info(
	    exchange->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
	                       ->client_addr;
	return (Incoming){ .method = method,
		.path = g_utf8_make_valid(path, -1),
		.query = values_of(exchange, MHD_GET_ARGUMENT_KIND),
		.headers = values_of(exchange, MHD_HEADER_KIND),
		.cookies = values_of(exchange, MHD_COOKIE_KIND),
		.local = endpoint_is_loopback(peer) };
}

static void
head_clear(Incoming *head)
{
	g_free((char *)head->path);
	json_decref(head->query);
	json_decref(head->headers);
	json_decref(head->cookies);
}

static void
call_handler(Exchange *exchange, const char *method, const char *path)
{
	Incoming incoming = read_head(exchange, method, path);
	g_autoptr(GBytes) body =
	    g_byte_array_free_to_bytes(g_steal_pointer(&exchange->body));
	g_autoptr(GPtrArray) parts =
	    exchange->is_upload ? parse_parts(exchange, incoming.headers, body) : NULL;
	incoming.body = body;
	incoming.parts = parts;
	const Service *service = &exchange->server->service;
	service->handle(exchange, &incoming, service->data);
	head_clear(&incoming);
}

static void
allow_upload(Exchange *exchange, const char *method, const char *path)
{
	const Server *server = exchange->server;
	Incoming head = read_head(exchange, method, path);
	size_t limit = server->upload_limit(&head, server->service.data);
	head_clear(&head);
	if (!limit)
		return;
	exchange->limit = limit;
	exchange->is_upload = true;
	set_deadline(exchange);
}

static Answer
too_large(const Exchange *exchange)
{
	return answer_text(413, "the body is larger than %zu bytes", exchange->limit);
}

Answer
server_stopping(void)
{
	return answer_with(answer_text(503, "stopping; try again"), "Retry-After", "5");
}

static enum MHD_Result
begin(Exchange *exchange, const char *method, const char *path)
{
	const Service *service = &exchange->server->service;
	exchange->limit = service->limit(path, service->data);
	if (exchange->server->upload_limit)
		allow_upload(exchange, method, path);
	const char *length = MHD_lookup_connection_value(
	    exchange->connection, MHD_HEADER_KIND, "Content-Length");
	if (length && g_ascii_strtoull(length, NULL, 10) > exchange->limit) {
		exchange->answer = too_large(exchange);
		return send_answer(exchange);
	}
	exchange->body = g_byte_array_new();
	return MHD_YES;
}

/* No answer can be sent within a body, so the rest of a large one is dropped. */
static void
append_body(Exchange *exchange, const char *bytes, size_t size)
{
	if (exchange->body && exchange->body->len + size > exchange->limit) {
		reset_request(exchange);
		exchange->answer = too_large(exchange);
	}
	if (exchange->body)
		g_byte_array_append(exchange->body, (const guint8 *)bytes, size);
}

/* Called for the head, for each piece of the body, at its end, and on being resumed. */
static enum MHD_Result
on_request(void *data, struct MHD_Connection *connection, const char *path,
    const char *method, G_GNUC_UNUSED const char *version, const char *bytes,
    size_t *size, void **begun)
{
	const Server *server = data;
	Exchange *exchange =
	    MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
	        ->socket_context;
	if (!*begun) {
		*begun = exchange;
		return begin(exchange, method, path);
	}
	if (*size) {
		append_body(exchange, bytes, *size);
		*size = 0;
		return MHD_YES;
	}
	if (exchange->body && server->closing)
		exchange->answer = server_stopping();
	else if (exchange->body)
		call_handler(exchange, method, path);
	if (exchange->answer.status)
		return send_answer(exchange);
	suspend(exchange);
	return MHD_YES;
}

Server *
server_new(const Endpoint *endpoint, const Service *service, GError **err)
{
	int fd = endpoint_listen(endpoint, err);
	if (fd < 0)
		return NULL;
	g_autofree Server *server = g_new0(Server, 1);
	server->service = *service;
	struct MHD_Daemon *daemon = MHD_start_daemon(HTTPD_FLAGS, 0, NULL, NULL,
	    on_request, server, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
	    fd_limit_connections(MAX_CONNECTIONS), MHD_OPTION_NOTIFY_CONNECTION,
	    on_connection, server, MHD_OPTION_END);
	if (!daemon) {
		fail_errno(err, "start the HTTP server");
		return NULL;
	}
	server->httpd = httpd_new(daemon);
	return g_steal_pointer(&server);
}

void
server_allow_uploads(Server *server, UploadLimit *limit)
{
	server->upload_limit = limit;
}

void
server_free(Server *server)
{
	server->closing = true;
	while (server->suspended)
		exchange_answer(server->suspended->data, server_stopping());
	/* One turn queues the last answers, and one writes them. */
	httpd_turn(server->httpd);
	httpd_turn(server->httpd);
	httpd_free(server->httpd);
	g_free(server);
}
