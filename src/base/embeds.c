#include "base/embeds.h"

#include <stdbool.h>
#include <string.h>

#include <glib.h>

/* A tag or an image that is longer than this is not parsed to its end. */
#define LOOKAHEAD 1000
#define BLANKS " \t\r\n\f"

/* Whether a URL, or a style, may name another host. Escapes could spell out any. */
static bool
may_be_remote(const char *start, size_t length)
{
	g_autofree char *value = g_ascii_strdown(start, (gssize)length);
	return strpbrk(value, "\\&\t\r\n") || strstr(value, "//") ||
	    strstr(value, "http:") || strstr(value, "https:");
}

static size_t
span_until(const char *text, const char *stops)
{
	size_t length = 0;
	while (length < LOOKAHEAD && text[length] && !strchr(stops, text[length]))
		length++;
	return length;
}

/* text follows "![". Anything but the plainest forms counts as remote. */
static bool
image_loads(const char *text)
{
	bool wiki = *text == '[';
	const char *end = text + wiki + span_until(text + wiki, "[]`\\<");
	if (!g_str_has_prefix(end, wiki ? "]]" : "]"))
		return true;
	end += wiki + 1;
	if (*end != '(')
		return false;
	size_t length = span_until(++end, "()<");
	return end[length] != ')' || may_be_remote(end, length);
}

/* text follows "]:". The URL may stand on the next line, in a quotation too. */
static bool
definition_loads(const char *text)
{
	text += strspn(text, BLANKS ">");
	size_t length = span_until(text, BLANKS);
	return *text == '<' || may_be_remote(text, length);
}

/* Whether the ">" at end only marks a line of a quotation. */
static bool
is_quote_mark(const char *start, const char *end)
{
	while (end > start && strchr(" \t>", end[-1]))
		end--;
	return end > start && strchr("\r\n", end[-1]);
}

/* text follows "<". It is read as a browser would, with ">" allowed in a quoted value. */
static bool
tag_loads(const char *text)
{
	if (g_ascii_strncasecmp(text, "style", 5) == 0 ||
	    g_ascii_strncasecmp(text, "script", 6) == 0)
		return true;
	const char *at = text + span_until(text, BLANKS "/>");
	if (!*at || !g_ascii_isalpha(*text))
		return false;
	bool anchor = g_ascii_strncasecmp(text, "a href=", 7) == 0;
	for (; *at && (*at != '>' || is_quote_mark(text, at)); at++) {
		if (at - text >= LOOKAHEAD)
			return true;
		if (*at != '=')
			continue;
		bool link = anchor && at == text + 6;
		at += 1 + strspn(at + 1, BLANKS);
		const char *stops = *at == '"' ? "\"" : *at == '\'' ? "'" : BLANKS ">";
		bool quoted = stops[1] == '\0';
		size_t length = span_until(at + quoted, stops);
		if (!link && (may_be_remote(at + quoted, length) || (!length && !quoted)))
			return true;
		at += quoted + length;
		if (!quoted || !*at)
			at--;
	}
	return false;
}

char *
embeds_disarm(const char *text)
{
	GString *out = g_string_sized_new(strlen(text));
	for (const char *at = text; *at; at++) {
		g_string_append_c(out, *at);
		if ((*at == '!' && at[1] == '[' && image_loads(at + 2)) ||
		    (*at == ']' && at[1] == ':' && definition_loads(at + 2)) ||
		    (*at == '<' && tag_loads(at + 1)))
			g_string_append_c(out, ' ');
	}
	return g_string_free(out, FALSE);
}
