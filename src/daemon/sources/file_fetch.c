#include "daemon/sources/file_fetch.h"

#include <string.h>

#include "base/file.h"
#include "daemon/sources/transcribe.h"
#include "outbox/chat.h"
#include "sys/api_call.h"

#define TRIES 3
#define TIMEOUT (5 * G_TIME_SPAN_MINUTE)

struct FileFetch {
	Desk *desk;
	char *channel;
	json_t *file;
	GBytes *bytes; /* once it is here; the call is then for its transcript */
	json_t *call;
	size_t limit; /* of the response */
	int failures;
	Transfer *transfer;
	guint timer;
	FileFetched *done;
	void *data;
};

void
file_fetch_cancel(FileFetch *fetch)
{
	g_clear_pointer(&fetch->transfer, http_cancel);
	g_clear_handle_id(&fetch->timer, g_source_remove);
	g_bytes_unref(fetch->bytes);
	json_decref(fetch->file);
	json_decref(fetch->call);
	g_free(fetch->channel);
	g_free(fetch);
}

static void
finish(FileFetch *fetch, const char *transcript, const char *failure)
{
	fetch->done(&(FetchedFile){ fetch->bytes, transcript, failure }, fetch->data);
	file_fetch_cancel(fetch);
}

static void on_response(const HttpResponse *response, void *data);

static void
send_call(void *data)
{
	FileFetch *fetch = data;
	fetch->timer = 0;
	fetch->transfer = api_call_start(fetch->desk->http, fetch->call, fetch->bytes,
	    &(HttpRequest){ .timeout = TIMEOUT,
	        .limit = fetch->limit,
	        .done = on_response,
	        .data = fetch });
}

/* Takes call; without one, err ends the fetch. */
static void
go_on(FileFetch *fetch, json_t *call, const GError *err)
{
	json_decref(fetch->call);
	fetch->call = call;
	fetch->failures = 0;
	if (call)
		send_call(fetch);
	else
		finish(fetch, NULL, err->message);
}

/* Takes bytes. */
static void
on_bytes(FileFetch *fetch, GBytes *bytes)
{
	fetch->bytes = bytes;
	if (!field_bool(fetch->file, "voice") && !field_bool(fetch->file, "audio")) {
		finish(fetch, NULL, NULL);
		return;
	}
	g_autoptr(GError) err = NULL;
	json_t *call =
	    transcribe_call(fetch->desk, fetch->file, g_bytes_get_size(bytes), &err);
	fetch->limit = 4 * MIB;
	go_on(fetch, call, err);
}

static json_t *
download_call(FileFetch *fetch, const json_t *found, GError **err)
{
	Desk *desk = fetch->desk;
	const ChatProtocol *chat = channel_chat(desk->config, fetch->channel);
	if (!chat) {
		fail(err, EX_CONFIG, "its chat is no longer in " CONFIG_FILE);
		return NULL;
	}
	fetch->limit = chat->download_limit;
	if ((size_t)field_int(fetch->file, "size") > fetch->limit) {
		g_autofree char *size = g_format_size(field_int(fetch->file, "size"));
		g_autofree char *limit = g_format_size(fetch->limit);
		fail(err, EX_DATAERR,
		    "it is too large: it has %s, and the limit on %s is %s", size,
		    chat->title, limit);
		return NULL;
	}
	ChatAccount account = { .settings =
		                    channel_settings(desk->config, fetch->channel),
		.secrets = desk->secrets };
	return chat->download(&account, fetch->file, found, err);
}

static void
download(FileFetch *fetch, const json_t *found)
{
	g_autoptr(GError) err = NULL;
	json_t *call = download_call(fetch, found, &err);
	go_on(fetch, call, err);
}

static void
on_failure(FileFetch *fetch, const HttpResponse *response)
{
	if (api_is_transient(response) && response->code != CURLE_OPERATION_TIMEDOUT &&
	    ++fetch->failures < TRIES) {
		GTimeSpan wait = CLAMP(http_retry_after(response),
		    fetch->failures * G_TIME_SPAN_SECOND, G_TIME_SPAN_MINUTE);
		fetch->timer =
		    g_timeout_add_once(wait / G_TIME_SPAN_MILLISECOND, send_call, fetch);
		return;
	}
	g_autofree char *why = api_failure(response);
	finish(fetch, NULL, why);
}

static void
on_response(const HttpResponse *response, void *data)
{
	FileFetch *fetch = data;
	fetch->transfer = NULL;
	if (response->error || response->status != 200) {
		on_failure(fetch, response);
	} else if (fetch->bytes) {
		g_autoptr(json_t) answer = api_answer(response);
		g_autoptr(GError) err = NULL;
		g_autofree char *words = transcribe_read(fetch->desk, fetch->file,
		    g_bytes_get_size(fetch->bytes), answer, &err);
		finish(fetch, words, words ? NULL : err->message);
	} else if (field_bool(fetch->call, "lookup")) {
		g_autoptr(json_t) answer = api_answer(response) ?: json_object();
		download(fetch, answer);
	} else {
		on_bytes(fetch, g_bytes_new(response->body->str, response->body->len));
	}
}

static void
begin(void *data)
{
	FileFetch *fetch = data;
	fetch->timer = 0;
	const char *path = field_str(fetch->file, "path");
	g_autoptr(GError) err = NULL;
	GBytes *bytes =
	    path ? store_read(fetch->desk->store, path, G_MAXSIZE, &err) : NULL;
	if (bytes)
		on_bytes(fetch, bytes);
	else if (path)
		finish(fetch, NULL, err->message);
	else
		download(fetch, NULL);
}

FileFetch *
file_fetch_start(
    Desk *desk, const char *sender, json_t *file, FileFetched *done, void *data)
{
	FileFetch *fetch = g_new(FileFetch, 1);
	*fetch = (FileFetch){ .desk = desk,
		.channel = g_strndup(sender, strcspn(sender, "@")),
		.file = json_incref(file),
		.done = done,
		.data = data };
	fetch->timer = g_timeout_add_once(0, begin, fetch);
	return fetch;
}
