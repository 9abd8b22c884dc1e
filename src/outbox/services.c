/*
 * services.c - the channels that are one POST: http, ntfy, slack and discord.
 */
#include <string.h>

#include "base/error.h"
#include "base/hooksign.h"
#include "outbox/transport.h"

#define DISCORD_MARKUP "\\*_~`|<>#-[]@:."
#define DISCORD_NO_PREVIEWS 4

static bool
post_json(Sending *sending, const MessagePart *part, const char *url, const char *header,
    json_t *body)
{
	g_autofree char *text = json_to_text(body);
	json_decref(body);
	sending_post(sending, part, url, (const char *[]){ header, NULL }, text);
	return true;
}

static char *
bearer(const char *token)
{
	return token ? http_header_line("Authorization: Bearer ", token) : NULL;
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
	g_autofree char *body = json_to_text(fields);

	g_autoptr(GBytes) bytes = g_bytes_new_static(body, strlen(body));
	g_autofree char *stamp = g_strdup_printf(
	    "%" G_GINT64_FORMAT, part->envelope->now / G_TIME_SPAN_SECOND);
	g_autofree char *signature =
	    secret ? hook_sign(secret, message->id, stamp, bytes, err) : NULL;
	if (secret && !signature)
		return false;

	g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(headers, http_header_line("webhook-id: ", message->id));
	g_ptr_array_add(headers, http_header_line("webhook-timestamp: ", stamp));
	if (signature)
		g_ptr_array_add(
		    headers, http_header_line("webhook-signature: v1,", signature));
	if (token)
		g_ptr_array_add(headers, bearer(token));
	g_ptr_array_add(headers, NULL);
	sending_post(sending, part, part->url, (const char *const *)headers->pdata, body);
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

	g_autofree char *title = message_part_title(part), *header = bearer(token);
	return post_json(sending, part, url[1], header,
	    json_pack("{ss ss ss si}", "topic", url[2], "title", title, "message",
	        part->text, "priority", priorities[part->message->priority]));
}

static size_t
weigh_slack(gunichar c)
{
	return c == '&' || c == '<' || c == '>' ? strlen("&amp;") : weigh_utf16(c);
}

static bool
send_slack(Sending *sending, const MessagePart *part, G_GNUC_UNUSED GError **err)
{
	g_autoptr(GString) text = g_string_new(part->text);
	g_string_replace(text, "&", "&amp;", 0);
	g_string_replace(text, "<", "&lt;", 0);
	g_string_replace(text, ">", "&gt;", 0);
	return post_json(sending, part, part->url, NULL,
	    json_pack("{ss sb sb sb}", "text", text->str, "mrkdwn", false, "unfurl_links",
	        false, "unfurl_media", false));
}

static size_t
weigh_discord(gunichar c)
{
	return c < 0x80 && strchr(DISCORD_MARKUP, (int)c) ? 2 : weigh_utf16(c);
}

/* Discord reads no markup within a bare address, where a backslash would break it. */
static char *
escape_for_discord(const char *text)
{
	GString *out = g_string_new(NULL);
	bool in_address = false;
	for (const char *p = text; *p; p++) {
		if (p == text || g_ascii_isspace(p[-1]))
			in_address = g_str_has_prefix(p, "https://") ||
			    g_str_has_prefix(p, "http://");
		in_address &= g_ascii_isalnum(*p) || strchr(":/.?&=%#_~+-", *p);
		if (!in_address && strchr(DISCORD_MARKUP, *p))
			g_string_append_c(out, '\\');
		g_string_append_c(out, *p);
	}
	return g_string_free(out, FALSE);
}

static void
amend_discord(Receipt *receipt, const json_t *answer)
{
	double seconds = CLAMP(field_num(answer, "retry_after"), 0, 86400);
	receipt->wait = (GTimeSpan)(seconds * G_TIME_SPAN_SECOND) ?: receipt->wait;
}

static bool
send_discord(Sending *sending, const MessagePart *part, G_GNUC_UNUSED GError **err)
{
	/* Without wait, Discord accepts a message that it then loses. */
	g_autofree char *url =
	    g_strconcat(part->url, strchr(part->url, '?') ? "&" : "?", "wait=true", NULL);
	g_autofree char *text = escape_for_discord(part->text);
	sending->amend = amend_discord;
	return post_json(sending, part, url, NULL,
	    json_pack("{ss s{s[]} si}", "content", text, "allowed_mentions", "parse",
	        "flags", DISCORD_NO_PREVIEWS));
}

/* clang-format off */
static const char only_url[] = JSON_TEXT({"required": ["url"], "properties": {"url": {}}});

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
	.send = send_ntfy,
};

const Transport slack_transport = {
	.type = "slack",
	.schema = only_url,
	.limit = 4000,
	.weigh = weigh_slack,
	.send = send_slack,
};

const Transport discord_transport = {
	.type = "discord",
	.schema = only_url,
	.limit = 2000,
	.weigh = weigh_discord,
	.send = send_discord,
};
/* clang-format on */
