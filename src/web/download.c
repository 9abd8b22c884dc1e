#include "web/download.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "web/sites.h"

#define MAX_URL 8000
#define MAX_REDIRECTS 10
#define MAX_VALIDATOR 500
#define TRIES 3
#define TIMEOUT (30 * G_TIME_SPAN_SECOND)
#define FIRST_PAUSE (500 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_PAUSE (30 * G_TIME_SPAN_SECOND)

struct Download {
	Http *http;
	DownloadRequest request;
	char *url;
	Site *site;
	int redirects;
	int failures;
	guint pause;

	/* Of the try that is under way. */
	Transfer *transfer;
	GString *body;
	bool cut;
	bool refused; /* an address */
	bool admitted;
	bool conditional;
};

static void try_once(Download *download);

void
download_cancel(Download *download)
{
	g_clear_pointer(&download->transfer, http_cancel);
	g_clear_handle_id(&download->pause, g_source_remove);
	g_clear_pointer(&download->site, site_free);
	json_decref(download->request.private);
	json_decref(download->request.only);
	json_decref(download->request.known);
	g_string_free(download->body, TRUE);
	g_free(download->url);
	g_free(download);
}

static bool
set_url(Download *download, const char *url, GError **err)
{
	if (strlen(url) > MAX_URL)
		return fail(err, EX_DATAERR, "a URL may have at most %d bytes", MAX_URL);
	Site *site = site_of_url(url, err);
	if (!site)
		return false;
	g_clear_pointer(&download->site, site_free);
	g_free(download->url);
	download->site = site;
	download->url = g_strdup(url);
	return true;
}

static curl_socket_t
open_socket(void *data, G_GNUC_UNUSED curlsocktype purpose, struct curl_sockaddr *peer)
{
	Download *download = data;
	const json_t *private = download->request.private;
	Address address;
	if (!address_of_socket(&peer->addr, &address) ||
	    !(address_is_public(&address) || sites_have(private, download->site) ||
	        sites_have_address(private, &address, download->site->port))) {
		download->refused = true;
		return CURL_SOCKET_BAD;
	}
	download->admitted = true;
	return socket(peer->family, peer->socktype | SOCK_CLOEXEC, peer->protocol);
}

static void
restrict_transfer(CURL *easy, void *download)
{
	curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
	curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, download);
	curl_easy_setopt(easy, CURLOPT_PROXY, "");
	curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L);
	curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
	curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "");
}

static bool
collect(G_GNUC_UNUSED const HttpResponse *response, const char *bytes, size_t size,
    void *data)
{
	Download *download = data;
	size_t room = DOWNLOAD_LIMIT - download->body->len;
	g_string_append_len(download->body, bytes, (gssize)MIN(size, room));
	download->cut = size > room;
	return !download->cut;
}

static bool
follow(Download *download, const char *url, GError **err)
{
	if (++download->redirects > MAX_REDIRECTS)
		return fail(
		    err, EX_DATAERR, "it redirects more than %d times", MAX_REDIRECTS);
	if (!set_url(download, url, err)) {
		g_prefix_error(err, "it redirects, but ");
		return false;
	}
	if (download->request.only && !sites_have(download->request.only, download->site))
		return fail(err, EX_NOPERM,
		    "it redirects to %s, which is not on a fetch.allow host",
		    download->url);
	try_once(download);
	return true;
}

static void
on_retry(void *data)
{
	Download *download = data;
	download->pause = 0;
	try_once(download);
}

static bool
try_later(Download *download, const char *why, GTimeSpan asked, GError **err)
{
	if (asked > LONGEST_PAUSE) {
		g_autofree char *span = duration_format(asked);
		return fail(err, EX_TEMPFAIL, "%s is down: %s; it asks for a pause of %s",
		    download->site->host, why, span);
	}
	if (++download->failures == TRIES)
		return fail(err, EX_TEMPFAIL, "%s is down: %s (tried %d times)",
		    download->site->host, why, TRIES);
	GTimeSpan pause =
	    asked ?: backoff(download->failures, FIRST_PAUSE, LONGEST_PAUSE);
	download->pause =
	    g_timeout_add_once(pause / G_TIME_SPAN_MILLISECOND, on_retry, download);
	return true;
}

static bool
is_transient(CURLcode code)
{
	return code != CURLE_PEER_FAILED_VERIFICATION && code != CURLE_URL_MALFORMAT &&
	    code != CURLE_BAD_CONTENT_ENCODING && code != CURLE_UNSUPPORTED_PROTOCOL;
}

/* Starts what must come next, if anything may. */
static bool
follow_or_retry(Download *download, const HttpResponse *response, GError **err)
{
	if (download->refused && !download->admitted)
		return fail(err, EX_NOPERM,
		    "%s is not a public address; the owner can list it under fetch.private",
		    download->site->host);
	if (response->error && !download->cut)
		return is_transient(response->code)
		    ? try_later(download, curl_easy_strerror(response->code), 0, err)
		    : fail(err, EX_PROTOCOL, "%s", response->error);

	const char *location = NULL;
	curl_easy_getinfo(response->easy, CURLINFO_REDIRECT_URL, &location);
	if (location)
		return follow(download, location, err);

	g_autofree char *why = g_strdup_printf("HTTP %ld", response->status);
	if (response->status == 408 || response->status == 429 || response->status >= 500)
		return try_later(download, why, http_retry_after(response), err);
	return fail(err, EX_PROTOCOL, "%s", why);
}

static char *
validator(const HttpResponse *response, const char *header)
{
	const char *value = http_header(response, header);
	return value && strlen(value) <= MAX_VALIDATOR && g_str_is_ascii(value)
	    ? g_strdup(value)
	    : NULL;
}

static void
on_response(const HttpResponse *response, void *data)
{
	Download *download = data;
	download->transfer = NULL;
	bool unchanged = download->conditional && response->status == 304;
	bool complete = unchanged ||
	    (response->status / 100 == 2 && (!response->error || download->cut));
	g_autoptr(GError) err = NULL;
	if (!complete && follow_or_retry(download, response, &err))
		return;

	g_autofree char *type =
	    text_line(http_header(response, "content-type") ?: "", 200);
	g_autoptr(GBytes) body = g_bytes_new(download->body->str, download->body->len);
	g_autofree char *etag = validator(response, "etag"),
	                *modified = validator(response, "last-modified");
	Document document = { download->url, type, body, download->cut, etag, modified,
		unchanged };
	download->request.done(complete ? &document : NULL, err, download->request.data);
	download_cancel(download);
}

/* The headers of a conditional request. Validators hold only for the URL that gave them.
 */
static GStrv
conditions(const Download *download)
{
	static const char *const headers[][2] = { { "etag", "If-None-Match: " },
		{ "modified", "If-Modified-Since: " } };
	const json_t *known = download->request.known;
	g_autoptr(json_t) lines = json_array();
	for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
		const char *value = field_str(known, headers[i][0]);
		g_autofree char *line = value && field_is(known, "url", download->url)
		    ? http_header_line(headers[i][1], value)
		    : NULL;
		if (line)
			strings_add(lines, line);
	}
	return strings_to_vector(lines);
}

static void
try_once(Download *download)
{
	g_auto(GStrv) headers = conditions(download);
	download->conditional = headers && *headers;
	g_string_truncate(download->body, 0);
	download->cut = download->refused = download->admitted = false;
	download->transfer = http_start(download->http,
	    &(HttpRequest){
	        .url = download->url,
	        .headers = (const char *const *)headers,
	        .timeout = TIMEOUT,
	        .setup = restrict_transfer,
	        .chunk = collect,
	        .done = on_response,
	        .data = download,
	    });
}

char *
download_name(const Document *document)
{
	g_autofree char *path = g_strndup(document->url, strcspn(document->url, "?#"));
	return g_path_get_basename(path);
}

Download *
download_start(Http *http, const DownloadRequest *request, GError **err)
{
	Download *download = g_new(Download, 1);
	*download =
	    (Download){ .http = http, .request = *request, .body = g_string_new(NULL) };
	json_incref(request->private);
	json_incref(request->only);
	json_incref(request->known);
	if (!set_url(download, request->url, err)) {
		download_cancel(download);
		return NULL;
	}
	try_once(download);
	return download;
}
