/*
 * discord.c - the channel that is a Discord webhook.
 *
 * Discord reads all text as its own Markdown, so what is to stay text is escaped.
 */
#include <string.h>

#include "base/file.h"
#include "outbox/transport.h"

#define MARKUP "\\*_~`|<>#-[]@:."
#define LONGEST_CONTENT 2000
#define NO_PREVIEWS 4

static size_t
weigh(gunichar c)
{
	return c < 0x80 && strchr(MARKUP, (int)c) ? 2 : weigh_utf16(c);
}

/*
 * Discord takes an address to run up to a blank or a <, wherever it starts, and reads no
 * markup within it. A backslash there would become part of it.
 */
static void
write_escaped(GString *out, const char *text, G_GNUC_UNUSED unsigned styles)
{
	for (const char *p = text, *address_end = text; *p; p++) {
		if (p >= address_end &&
		    (g_str_has_prefix(p, "https://") || g_str_has_prefix(p, "http://")))
			for (address_end = p; *address_end && *address_end != '<' &&
			     !g_unichar_isspace(g_utf8_get_char(address_end));)
				address_end = g_utf8_next_char(address_end);
		if (p >= address_end && strchr(MARKUP, *p))
			g_string_append_c(out, '\\');
		g_string_append_c(out, *p);
	}
}

static void
write_styled(GString *out, const char *text, unsigned styles)
{
	if (styles & TEXT_LISTING && !strstr(text, "```")) {
		g_string_append_printf(out, "```\n%s\n```", text);
		return;
	}
	/* A mark counts only where it touches a word, so blanks stay outside. */
	g_autofree char *words = g_strstrip(g_strdup(text));
	const char *start = strstr(text, words);
	g_autofree char *marks = g_strconcat(styles & TEXT_STRIKE ? "~~" : "",
	    styles & TEXT_BOLD ? "**" : "", styles & TEXT_ITALIC ? "_" : "", NULL);
	g_string_append(
	    g_string_append_len(out, text, start - text), *words ? marks : "");
	if (styles & TEXT_LINK)
		g_string_append_printf(out, "<%s>", words);
	else if (styles & TEXT_CODE && *words && !strchr(words, '`'))
		g_string_append_printf(out, "`%s`", words);
	else
		write_escaped(out, words, 0);
	g_string_append(g_string_append(out, *words ? g_strreverse(marks) : ""),
	    start + strlen(words));
}

static void
amend(G_GNUC_UNUSED Sending *sending, Receipt *receipt, const json_t *answer)
{
	double seconds = CLAMP(field_num(answer, "retry_after"), 0, 86400);
	receipt->wait = (GTimeSpan)(seconds * G_TIME_SPAN_SECOND) ?: receipt->wait;
}

/* Takes body and upload. Without wait, Discord accepts a message that it then loses. */
static bool
post(Sending *sending, const MessagePart *part, json_t *body, json_t *upload)
{
	sending->amend = amend;
	return sending_call(sending,
	    json_pack("{ss++ so so*}", "url", part->url,
	        strchr(part->url, '?') ? "&" : "?", "wait=true", "body", body, "upload",
	        upload));
}

static json_t *
payload(const char *content)
{
	return json_pack("{ss s{s[]} si}", "content", content, "allowed_mentions",
	    "parse", "flags", NO_PREVIEWS);
}

static bool
send_text(Sending *sending, const MessagePart *part, G_GNUC_UNUSED GError **err)
{
	g_autofree char *content = styled_render(part->styled, write_styled);
	/* The cut left room for escapes, but not for any number of marks. */
	if (weigh_text(content, -1, weigh_utf16) > LONGEST_CONTENT) {
		g_autoptr(StyledText) plain = styled_new(part->text);
		g_free(content);
		content = styled_render(plain, write_escaped);
	}
	return post(sending, part, payload(content), NULL);
}

static bool
send_file(Sending *sending, const MessagePart *part, G_GNUC_UNUSED GError **err)
{
	return post(sending, part,
	    json_pack("{s{s{s[]}}}", "payload_json", "allowed_mentions", "parse"),
	    message_part_upload(part, "files[0]"));
}

const Transport discord_transport = {
	.type = "discord",
	.schema = JSON_TEXT({ "required" : ["url"], "properties" : { "url" : {} } }),
	.limit = LONGEST_CONTENT,
	.weigh = weigh,
	.renders = true,
	.file_limit = 10 * MB,
	.send = send_text,
	.send_file = send_file,
};
