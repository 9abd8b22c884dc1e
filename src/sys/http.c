#include "sys/http.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/file.h"

#define DEFAULT_LIMIT (64 * MIB)
#define CONNECT_TIMEOUT_MS 30000L
#define KEPT_CONNECTIONS 256L

/*
 * The loop sees one source with one descriptor: an epoll set of libcurl's
 * sockets. It is also due when a transfer is to start, and at libcurl's timer.
 */
struct Http {
	GSource source;
	int sockets;
	CURLM *multi;    /* made for the first transfer: TLS is slow to start */
	GQueue starting; /* libcurl takes no new transfer from within a callback */
	GQueue running;
	gint64
	    timer; /* monotonic, or 0; as a ready time, each change would wake the loop */
};

struct Transfer {
	Http *http;
	GList link;
	GQueue *queue;
	HttpRequest request; /* of which only body and the callbacks are kept alive */
	HttpResponse response;
	struct curl_slist *headers;
	curl_mime *form;
	size_t received;
	char error[CURL_ERROR_SIZE];
};

static void
transfer_move(Transfer *transfer, GQueue *queue)
{
	if (transfer->queue)
		g_queue_unlink(transfer->queue, &transfer->link);
	if (queue)
		g_queue_push_tail_link(queue, &transfer->link);
	transfer->queue = queue;
}

void
http_cancel(Transfer *transfer)
{
	Http *http = transfer->http;
	transfer_move(transfer, NULL);
	curl_multi_remove_handle(http->multi, transfer->response.easy);
	curl_easy_cleanup(transfer->response.easy);
	curl_slist_free_all(transfer->headers);
	curl_mime_free(transfer->form);
	g_bytes_unref(transfer->request.body);
	g_string_free(transfer->response.body, TRUE);
	g_free(transfer);
	if (!http->starting.head && !http->running.head)
		http->timer = 0;
}

static void
transfer_finish(Transfer *transfer, CURLcode code)
{
	HttpResponse *response = &transfer->response;
	curl_easy_getinfo(response->easy, CURLINFO_RESPONSE_CODE, &response->status);
	response->code = code;

	/* libcurl's longer words for these may quote the URL, and so a token. */
	bool quotes = code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL;
	if (transfer->received > transfer->request.limit) {
		g_autofree char *limit =
		    g_format_size_full(transfer->request.limit, G_FORMAT_SIZE_IEC_UNITS);
		g_snprintf(transfer->error, sizeof transfer->error,
		    "the response is larger than %s", limit);
		response->code = CURLE_FILESIZE_EXCEEDED;
	}
	if (code != CURLE_OK)
		response->error = *transfer->error && !quotes ? transfer->error
		                                              : curl_easy_strerror(code);
	transfer->request.done(response, transfer->request.data);
	http_cancel(transfer);
}

static size_t
on_body(char *bytes, G_GNUC_UNUSED size_t one, size_t size, void *data)
{
	Transfer *transfer = data;
	HttpResponse *response = &transfer->response;
	transfer->received += size;
	if (transfer->received > transfer->request.limit)
		return 0;
	if (!transfer->request.chunk) {
		g_string_append_len(response->body, bytes, (gssize)size);
		return size;
	}
	curl_easy_getinfo(response->easy, CURLINFO_RESPONSE_CODE, &response->status);
	bool wanted =
	    transfer->request.chunk(response, bytes, size, transfer->request.data);
	return wanted ? size : 0;
}

static int
on_socket(G_GNUC_UNUSED CURL *easy, curl_socket_t fd, int what, void *data,
    G_GNUC_UNUSED void *slot)
{
	const Http *http = data;
	struct epoll_event event = {
		.events = (what & CURL_POLL_IN ? EPOLLIN : 0) |
		    (what & CURL_POLL_OUT ? EPOLLOUT : 0),
		.data.fd = fd,
	};
	if (what == CURL_POLL_REMOVE)
		epoll_ctl(http->sockets, EPOLL_CTL_DEL, fd, NULL);
	else if (epoll_ctl(http->sockets, EPOLL_CTL_ADD, fd, &event) < 0)
		epoll_ctl(http->sockets, EPOLL_CTL_MOD, fd, &event);
	return 0;
}

/* A few in each turn of the loop, so that their commit overlaps work on the rest. */
static void
serve_sockets(Http *http)
{
	struct epoll_event events[8];
	int count = epoll_wait(http->sockets, events, G_N_ELEMENTS(events), 0);
	for (int i = 0, left; i < count; i++)
		curl_multi_socket_action(http->multi, events[i].data.fd,
		    (events[i].events & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
		        (events[i].events & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
		        (events[i].events & EPOLLERR ? CURL_CSELECT_ERR : 0),
		    &left);
}

static void
finish_transfers(Http *http)
{
	int left;
	for (CURLMsg *message; (message = curl_multi_info_read(http->multi, &left));) {
		void *transfer = NULL;
		curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
		transfer_finish(transfer, message->data.result);
	}
}

static gboolean
dispatch(GSource *source, G_GNUC_UNUSED GSourceFunc callback, G_GNUC_UNUSED void *data)
{
	Http *http = (Http *)source;
	serve_sockets(http);
	finish_transfers(http);

	for (Transfer *transfer; (transfer = g_queue_peek_head(&http->starting));) {
		curl_multi_add_handle(http->multi, transfer->response.easy);
		transfer_move(transfer, &http->running);
	}
	int left;
	curl_multi_socket_action(http->multi, CURL_SOCKET_TIMEOUT, 0, &left);
	finish_transfers(http);

	long ms = -1;
	curl_multi_timeout(http->multi, &ms);
	http->timer = ms < 0 ? 0 : g_get_monotonic_time() + ms * G_TIME_SPAN_MILLISECOND;
	return G_SOURCE_CONTINUE;
}

static gboolean
prepare(GSource *source, int *timeout)
{
	const Http *http = (Http *)source;
	GTimeSpan left = http->timer - g_source_get_time(source);
	if (http->timer)
		*timeout = (int)CLAMP(left / G_TIME_SPAN_MILLISECOND + 1, 0, G_MAXINT);
	return http->starting.head || (http->timer && left <= 0);
}

Http *
http_new(void)
{
	static const GSourceFuncs functions = { .prepare = prepare,
		.dispatch = dispatch };
	Http *http = (Http *)g_source_new((GSourceFuncs *)&functions, sizeof(Http));
	http->sockets = epoll_create1(EPOLL_CLOEXEC);
	if (http->sockets < 0)
		g_error("create an epoll set: %s", g_strerror(errno));
	g_source_add_unix_fd(&http->source, http->sockets, G_IO_IN);
	g_source_attach(&http->source, NULL);
	return http;
}

static void
start_libcurl(Http *http)
{
	if (curl_global_init(CURL_GLOBAL_DEFAULT) || !(http->multi = curl_multi_init()))
		g_error("libcurl does not start");
	curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
	curl_multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
	curl_multi_setopt(http->multi, CURLMOPT_MAXCONNECTS, KEPT_CONNECTIONS);
}

void
http_free(Http *http)
{
	while (http->starting.head)
		http_cancel(http->starting.head->data);
	while (http->running.head)
		http_cancel(http->running.head->data);
	if (http->multi) {
		curl_multi_cleanup(http->multi);
		curl_global_cleanup();
	}
	g_source_destroy(&http->source);
	close(http->sockets);
	g_source_unref(&http->source);
}

static void
set_message(Transfer *transfer, const HttpRequest *request)
{
	CURL *easy = transfer->response.easy;
	/* Waiting for "100 Continue" costs a round trip, or a second. */
	transfer->headers = curl_slist_append(NULL, "Expect:");
	for (const char *const *header = request->headers; header && *header; header++)
		transfer->headers = curl_slist_append(transfer->headers, *header);
	curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
	curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
	if (request->body) {
		gsize size = 0;
		const void *bytes = g_bytes_get_data(g_bytes_ref(request->body), &size);
		curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
		curl_easy_setopt(easy, CURLOPT_POSTFIELDS, size ? bytes : "");
	}
}

void
http_aim(CURL *easy, const char *url)
{
	curl_easy_setopt(easy, CURLOPT_URL, url);
	curl_easy_setopt(easy, CURLOPT_USERAGENT, "nightdesk");
	curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
	curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
	curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	/* Without QUICK_EXIT, ending a transfer waits for its name lookup, and the loop
	 * with it. */
	curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
	/* Honour SSL_CERT_FILE, as the curl program does and libcurl does not. */
	if (g_getenv("SSL_CERT_FILE"))
		curl_easy_setopt(easy, CURLOPT_CAINFO, g_getenv("SSL_CERT_FILE"));
	if (http_is_loopback(url))
		curl_easy_setopt(easy, CURLOPT_PROXY, "");
}

Transfer *
http_start(Http *http, const HttpRequest *request)
{
	if (!http->multi)
		start_libcurl(http);

	CURL *easy = curl_easy_init();
	Transfer *transfer = g_new(Transfer, 1);
	*transfer = (Transfer){
		.http = http,
		.link.data = transfer,
		.request = *request,
		.response = { .body = g_string_new(NULL), .easy = easy },
	};
	transfer->request.limit = request->limit ? request->limit : DEFAULT_LIMIT;
	curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
	curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->error);
	curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
	set_message(transfer, request);
	http_aim(easy, request->url);
	curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS,
	    (long)MAX(request->timeout / G_TIME_SPAN_MILLISECOND, 1));
	if (request->setup)
		request->setup(easy, request->data);

	transfer_move(transfer, &http->starting);
	return transfer;
}

curl_mime *
http_form(Transfer *transfer)
{
	transfer->form = curl_mime_init(transfer->response.easy);
	curl_easy_setopt(transfer->response.easy, CURLOPT_MIMEPOST, transfer->form);
	return transfer->form;
}

const char *
http_header(const HttpResponse *response, const char *name)
{
	struct curl_header *header = NULL;
	CURLHcode code =
	    curl_easy_header(response->easy, name, 0, CURLH_HEADER, -1, &header);
	return code == CURLHE_OK ? header->value : NULL;
}

static double
seconds_to_wait(const HttpResponse *response)
{
	const char *value = http_header(response, "retry-after-ms");
	if (value)
		return g_ascii_strtod(value, NULL) / 1000;
	value = http_header(response, "retry-after");
	if (!value)
		return 0;

	char *end = NULL;
	double seconds = g_ascii_strtod(value, &end);
	return *end ? difftime(curl_getdate(value, NULL), time(NULL)) : seconds;
}

GTimeSpan
http_retry_after(const HttpResponse *response)
{
	double wait = seconds_to_wait(response) * G_TIME_SPAN_SECOND;
	return wait > 0 ? (GTimeSpan)MIN(wait, G_TIME_SPAN_DAY) : 0;
}
