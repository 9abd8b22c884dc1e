/*
 * services.c - the channels that are one POST: http, ntfy and slack.
 */
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hooksign.h"
#include "outbox/transport.h"

/* Where the message's files are: [{name, path}], or NULL. */
static json_t *
describe_files(const MessagePart *part)
{
	g_autoptr(json_t) files = json_array();
	for (size_t i = 0; i < json_array_size(part->message->files); i++) {
		const char *path =
		    json_string_value(json_array_get(part->message->files, i));
		json_array_append_new(files,
		    json_pack("{ss ss++}", "name", message_file_name(path), "path",
		        part->envelope->desk, "/", path));
	}
	return json_array_size(files) ? g_steal_pointer(&files) : NULL;
}

static bool
send_http(Sending *sending, const MessagePart *part, GError **err)
{
	const char *secret, *token;
	if (!message_part_secret(part, "secret", &secret, err) ||
	    !message_part_secret(part, "token", &token, err))
		return false;

	const Message *message = part->message;
	g_autofree char *time = time_format(message->time, part->envelope->config->zone);
	g_autoptr(json_t) fields = json_pack("{ss ss ss ss ss ss* ss* ss* sO* ss sb}",
	    "id", message->id, "thread", message->thread, "kind",
	    message_kind_name(message->kind), "time", time, "priority",
	    priority_name(message->priority), "topic", message->topic, "request",
	    message->request, "trust", message->tainted ? "external" : NULL, "did",
	    message->did, "text", message->text, "repeat", part->envelope->repeat);
	json_object_update_new(fields,
	    json_pack("{sO* so* ss*}", "saw", message->saw, "files", describe_files(part),
	        "format", message->markdown ? "markdown" : NULL));

	g_autoptr(GBytes) bytes = bytes_take_text(json_to_text(fields));
	g_autofree char *stamp = g_strdup_printf(
	    "%" G_GINT64_FORMAT, part->envelope->now / G_TIME_SPAN_SECOND);
	g_autofree char *signature =
	    secret ? hook_sign(secret, message->id, stamp, bytes, err) : NULL;
	if (secret && !signature)
		return false;

	g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(headers, g_strdup("Content-Type: application/json"));
	g_ptr_array_add(headers, http_header_line("webhook-id: ", message->id));
	g_ptr_array_add(headers, http_header_line("webhook-timestamp: ", stamp));
	if (signature)
		g_ptr_array_add(
		    headers, http_header_line("webhook-signature: v1,", signature));
	if (token)
		g_ptr_array_add(
		    headers, http_header_line("Authorization: Bearer ", token));
	g_ptr_array_add(headers, NULL);
	sending_post(sending, part->url, (const char *const *)headers->pdata, bytes);
	return true;
}

/* Counts bytes as escaped in JSON, since ntfy limits the request too. */
static size_t
weigh_ntfy(gunichar c)
{
	return c < ' ' || c == '"' || c == '\\' ? 2 : g_unichar_to_utf8(c, NULL);
}

static bool
send_ntfy(Sending *sending, const MessagePart *part, GError **err)
{
	static const int priorities[] = {
		[PRIORITY_LOW] = 2, [PRIORITY_NORMAL] = 3, [PRIORITY_HIGH] = 5
	};
	const char *token;
	if (!message_part_secret(part, "token", &token, err))
		return false;
	/* JSON is posted to the server's root, and names the topic. */
	g_auto(GStrv) url =
	    g_regex_split_simple("\\A(\\w+://.+/)([\\w-]+)/?\\z", part->url, 0, 0);
	if (g_strv_length(url) < 3)
		return fail(err, EX_CONFIG, "its url does not end in a topic's name");

	g_autofree char *title = message_part_title(part);
	/* The cut left room for a few marks around what is struck out. */
	g_autofree char *text = styled_render(part->styled, styled_write_plain);
	return sending_call(sending,
	    json_pack("{ss ss* s{ss ss ss si}}", "url", url[1], "token", token, "body",
	        "topic", url[2], "title", title, "message",
	        strlen(text) - strlen(part->text) < 100 ? text : part->text, "priority",
	        priorities[part->message->priority]));
}

/* A file follows its text, which has rung the phone already. */
static bool
send_ntfy_file(Sending *sending, const MessagePart *part, GError **err)
{
	const char *token;
	if (!message_part_secret(part, "token", &token, err))
		return false;
	g_autofree char *topic =
	    g_strndup(part->url, strlen(part->url) - g_str_has_suffix(part->url, "/"));
	g_autofree char *name =
	    g_uri_escape_string(message_file_name(part->path), NULL, FALSE);
	return sending_call(sending,
	    json_pack("{ss++ ss ss* so}", "url", topic, "?priority=2&filename=", name,
	        "method", "PUT", "token", token, "upload",
	        message_part_upload(part, NULL)));
}

static size_t
weigh_slack(gunichar c)
{
	return c == '&' || c == '<' || c == '>' ? strlen("&amp;") : weigh_utf16(c);
}

/* Styles go as data, since Slack's own markup has no way to escape a character. */
static json_t *
slack_blocks(const StyledText *styled)
{
	g_autoptr(json_t) elements = json_array();
	unsigned seen = 0;
	for (size_t start = 0, end; start < styled->text->len; start = end) {
		end = styled_run_end(styled, start, TEXT_ANY_STYLE);
		unsigned styles = (guchar)styled->styles->str[start];
		bool link = styles & TEXT_LINK;
		seen |= styles;
		json_array_append_new(elements,
		    json_pack("{ss ss% s{sb sb sb sb}}", "type", link ? "link" : "text",
		        link ? "url" : "text", styled->text->str + start, end - start,
		        "style", "bold", styles & TEXT_BOLD, "italic",
		        styles & TEXT_ITALIC, "strike", styles & TEXT_STRIKE, "code",
		        styles & (TEXT_CODE | TEXT_LISTING)));
	}
	return seen ? json_pack("[{ss s[{ss sO}]}]", "type", "rich_text", "elements",
	                  "type", "rich_text_section", "elements", elements)
	            : NULL;
}

static bool
send_slack(Sending *sending, const MessagePart *part, G_GNUC_UNUSED GError **err)
{
	g_autoptr(GString) text = g_string_new(part->text);
	g_string_replace(text, "&", "&amp;", 0);
	g_string_replace(text, "<", "&lt;", 0);
	g_string_replace(text, ">", "&gt;", 0);
	return sending_call(sending,
	    json_pack("{ss s{ss so* sb sb sb}}", "url", part->url, "body", "text",
	        text->str, "blocks", slack_blocks(part->styled), "mrkdwn", false,
	        "unfurl_links", false, "unfurl_media", false));
}

/* clang-format off */
const Transport http_transport = {
	.type = "http",
	.schema = JSON_TEXT({"required": ["url"],
		"properties": {"url": {}, "secret": {}, "token": {}}}),
	.schemes = "https|http",
	.send = send_http,
};

const Transport ntfy_transport = {
	.type = "ntfy",
	.schema = JSON_TEXT({"required": ["url"], "properties": {"url": {}, "token": {}}}),
	.schemes = "https|http",
	.limit = 4095,
	.weigh = weigh_ntfy,
	.renders = true,
	.file_limit = 15 * MB,
	.send = send_ntfy,
	.send_file = send_ntfy_file,
};

const Transport slack_transport = {
	.type = "slack",
	.schema = JSON_TEXT({"required": ["url"], "properties": {"url": {}}}),
	.limit = 4000,
	.weigh = weigh_slack,
	.renders = true,
	.send = send_slack,
};
/* clang-format on */
