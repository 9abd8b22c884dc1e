#include "outbox/transport.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"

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

void
channel_cancel(Sending *sending)
{
	g_clear_pointer(&sending->transfer, http_cancel);
	g_clear_pointer(&sending->child, spawn_cancel);
	g_clear_pointer(&sending->upload, g_bytes_unref);
	curl_slist_free_all(sending->recipients);
	g_free(sending->path);
	g_free(sending);
}

void
sending_finish(Sending *sending, Receipt receipt)
{
	receipt.more = sending->more;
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
	if (response->code == CURLE_URL_MALFORMAT ||
	    response->code == CURLE_UNSUPPORTED_PROTOCOL)
		return SEND_REFUSED;
	if (status < 200)
		return asked ? SEND_UNKNOWN : SEND_LATER;
	/* After a gateway's error the server behind it may still have had the message. */
	if (status == 502 || status == 504)
		return SEND_UNKNOWN;
	bool transient = status >= 500 || status == 408 || status == 409 ||
	    status == 425 || status == 429;
	return transient ? SEND_LATER : SEND_REFUSED;
}

static char *
explain(const Sending *sending, const HttpResponse *response)
{
	if (response->error)
		return g_strdup(response->error);
	g_autoptr(GString) body = g_string_new(response->body->str);
	if (sending->path && strlen(sending->path) > 1)
		g_string_replace(body, sending->path, "/…", 0);
	return g_strdup_printf(
	    "HTTP %ld%s%s", response->status, body->len ? ": " : "", body->str);
}

static void
posted(const HttpResponse *response, void *data)
{
	Sending *sending = data;
	g_autofree char *reason = explain(sending, response);
	Receipt receipt = { .status = send_status(response),
		.reason = reason,
		.wait = http_retry_after(response) };
	if (sending->amend) {
		g_autoptr(json_t) answer =
		    json_from_text(response->body->str, response->body->len, NULL);
		sending->amend(&receipt, answer);
	}
	sending_finish(sending, receipt);
}

void
sending_post(Sending *sending, const MessagePart *part, const char *url,
    const char *const *headers, const char *body)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_strv_builder_add(builder, "Content-Type: application/json");
	if (headers)
		g_strv_builder_addv(builder, (const char **)headers);
	g_auto(GStrv) lines = g_strv_builder_end(builder);
	g_autoptr(GBytes) bytes = g_bytes_new(body, strlen(body));
	g_uri_split(url, G_URI_FLAGS_ENCODED, NULL, NULL, NULL, NULL, &sending->path,
	    NULL, NULL, NULL);
	sending->transfer = http_start(part->envelope->http,
	    &(HttpRequest){ .url = url,
	        .headers = (const char *const *)lines,
	        .body = bytes,
	        .timeout = SEND_TIMEOUT,
	        .limit = MIB,
	        .done = posted,
	        .data = sending });
}
