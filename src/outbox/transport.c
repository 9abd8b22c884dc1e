#include "outbox/transport.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "sys/api_call.h"

#define SLOWEST_BYTES_PER_SECOND (50 * KIB)

bool
message_part_secret(
    const MessagePart *part, const char *key, const char **value, GError **err)
{
	const char *name = field_str(part->settings, key);
	*value = name ? secrets_get(part->envelope->secrets, name, err) : NULL;
	return *value || !name;
}

char *
message_part_title(const MessagePart *part)
{
	g_autofree char *topic = text_line(part->message->topic ?: "", 60);
	return g_strconcat("nightdesk", *topic ? ": " : "", topic, NULL);
}

json_t *
message_part_upload(const MessagePart *part, const char *field)
{
	const PartFile *file = &g_array_index(part->files, PartFile, 0);
	return json_pack(
	    "{ss ss ss*}", "name", file->name, "type", file->type, "field", field);
}

void
channel_cancel(Sending *sending)
{
	g_clear_pointer(&sending->transfer, http_cancel);
	g_clear_pointer(&sending->child, spawn_cancel);
	g_clear_pointer(&sending->upload, g_bytes_unref);
	g_clear_handle_id(&sending->postponed, g_source_remove);
	curl_slist_free_all(sending->recipients);
	json_decref(sending->next);
	g_free(sending->path);
	g_free(sending->file);
	g_free(sending->reason);
	g_free(sending);
}

void
sending_finish(Sending *sending, Receipt receipt)
{
	receipt.more = sending->more;
	receipt.offer = sending->offer;
	receipt.file = sending->file;
	sending->transfer = NULL;
	sending->child = NULL;
	sending->done(&receipt, sending->data);
	channel_cancel(sending);
}

static SendStatus
send_status(const HttpResponse *response)
{
	long status = response->status, asked = 0;
	curl_easy_getinfo(response->easy, CURLINFO_REQUEST_SIZE, &asked);
	if (status / 100 == 2)
		return SEND_DELIVERED;
	if (!api_is_transient(response))
		return SEND_REFUSED;
	/* After a gateway's error the server behind it may still have had the message. */
	return (status < 200 && asked) || status == 502 || status == 504 ? SEND_UNKNOWN
	                                                                 : SEND_LATER;
}

static char *
explain(const Sending *sending, const HttpResponse *response)
{
	if (response->error && response->status < 300)
		return g_strdup(response->error);
	g_autoptr(GString) body = g_string_new(response->body->str);
	if (sending->path && strlen(sending->path) > 1)
		g_string_replace(body, sending->path, "/…", 0);
	return g_strdup_printf(
	    "HTTP %ld%s%s", response->status, body->len ? ": " : "", body->str);
}

static void
on_response(const HttpResponse *response, void *data)
{
	Sending *sending = data;
	sending->transfer = NULL;
	g_autofree char *reason = explain(sending, response);
	Receipt receipt = { .status = send_status(response),
		.reason = reason,
		.wait = http_retry_after(response) };
	g_autoptr(json_t) answer = sending->amend ? api_answer(response) : NULL;
	if (sending->amend)
		sending->amend(sending, &receipt, answer);
	if (!sending->transfer)
		sending_finish(sending, receipt);
}

GTimeSpan
sending_timeout(const Sending *sending)
{
	size_t size = sending->upload ? g_bytes_get_size(sending->upload) : 0;
	return SEND_TIMEOUT +
	    (GTimeSpan)(size / SLOWEST_BYTES_PER_SECOND) * G_TIME_SPAN_SECOND;
}

static HttpRequest
request_to(Sending *sending, const char *url)
{
	g_clear_pointer(&sending->path, g_free);
	g_uri_split(url, G_URI_FLAGS_ENCODED, NULL, NULL, NULL, NULL, &sending->path,
	    NULL, NULL, NULL);
	return (HttpRequest){ .url = url,
		.timeout = sending_timeout(sending),
		.limit = MIB,
		.done = on_response,
		.data = sending };
}

bool
sending_call(Sending *sending, json_t *call)
{
	HttpRequest request = request_to(sending, field_str(call, "url"));
	sending->transfer =
	    api_call_start(sending->http, call, sending->upload, &request);
	json_decref(call);
	return true;
}

void
sending_post(Sending *sending, const char *url, const char *const *headers, GBytes *body)
{
	HttpRequest request = request_to(sending, url);
	request.headers = headers;
	request.body = body;
	sending->transfer = http_start(sending->http, &request);
}

static void
on_postponed(void *data)
{
	Sending *sending = data;
	sending->postponed = 0;
	sending_finish(
	    sending, (Receipt){ .status = SEND_LATER, .reason = sending->reason });
}

bool
sending_postpone(Sending *sending, const char *reason)
{
	sending->reason = g_strdup(reason);
	sending->postponed = g_idle_add_once(on_postponed, sending);
	return true;
}
