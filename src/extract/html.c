#include "extract/html.h"

#include <stdlib.h>
#include <string.h>

#include <libxml/HTMLparser.h>

#include "base/charset.h"
#include "base/file.h"

/* How far into a page its own declaration is looked for. */
#define PRESCAN (64 * KIB)

char *
html_declared_charset(GBytes *bytes, bool html)
{
	size_t size = 0;
	const char *start = g_bytes_get_data(bytes, &size) ?: "";
	if (size >= 4 &&
	    (memcmp(start, "<\0?\0", 4) == 0 || memcmp(start, "\0<\0?", 4) == 0))
		return g_strdup(*start ? "utf-16le" : "utf-16be");

	g_autofree char *pattern = g_strconcat("(?:\\A\\s*<\\?xml[^>]*?encoding",
	    html ? "|(?s:<!--.*?-->)(*SKIP)(*F)|<meta\\b[^<>]*?charset" : "",
	    ")\\s*=\\s*[\"']?\\s*([\\w.:-]{1,40})", NULL);
	g_autoptr(GRegex) regex =
	    g_regex_new(pattern, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	if (!g_regex_match_full(
	        regex, start, (gssize)MIN(size, PRESCAN), 0, 0, &match, NULL))
		return NULL;
	/* A declaration that could be read as ASCII is not in UTF-16, whatever it says.
	 */
	g_autofree char *label = g_match_info_fetch(match, 1);
	return g_ascii_strncasecmp(label, "utf-16", 6) == 0 ? NULL
	                                                    : g_steal_pointer(&label);
}

char *
html_resolve(const char *base, const char *reference)
{
	static const char *const schemes[] = { "http", "https", "mailto", NULL };
	if (!reference || *reference == '#')
		return NULL;
	g_autofree char *typed = g_strstrip(g_strdup(reference));
	g_autofree char *escaped =
	    g_uri_escape_string(typed, "%:/?#[]@!$&'()*+,;=", FALSE);
	GUriFlags flags = G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED;
	g_autoptr(GUri) from = base ? g_uri_parse(base, flags, NULL) : NULL;
	g_autoptr(GUri) url = g_uri_parse_relative(from, escaped, flags, NULL);
	if (!url || !g_strv_contains(schemes, g_uri_get_scheme(url)))
		return NULL;
	/* GLib reads "https://a;b" as a host and a path that it cannot join again. */
	bool valid = !g_uri_get_host(url) || strchr("/", *g_uri_get_path(url));
	return valid ? g_uri_to_string(url) : NULL;
}

static gboolean
repair_reference(const GMatchInfo *match, GString *out, G_GNUC_UNUSED void *data)
{
	g_autofree char *first = g_match_info_fetch(match, 1),
	                *second = g_match_info_fetch(match, 2);
	long unit = strtol(first, NULL, 10), low = second ? strtol(second, NULL, 10) : 0;
	if (unit < 0xa0) {
		g_auto(Decoded) decoded =
		    charset_decode(&(char){ (char)unit }, 1, "windows-1252");
		g_string_append(out, decoded.text);
	} else {
		g_string_append_unichar(
		    out, 0x10000 + ((unit & 0x3ff) << 10) + (low & 0x3ff));
	}
	return FALSE;
}

/*
 * libxml2 drops two kinds of numeric reference that are in use: &#146; for what
 * Windows-1252 has there, and an emoji written as its two surrogates.
 */
static char *
with_repaired_references(const char *html)
{
	if (!strstr(html, "&#1") && !strstr(html, "&#5"))
		return g_strdup(html);
	g_autoptr(GRegex) regex = g_regex_new(
	    "&#(?|(12[89]|1[345]\\d);|(55[2-9]\\d\\d|56[0-3]\\d\\d);&#(56[3-9]\\d\\d|57[0-3]\\d\\d);)",
	    G_REGEX_RAW, 0, NULL);
	return g_regex_replace_eval(regex, html, -1, 0, 0, repair_reference, NULL, NULL)
	    ?: g_strdup(html);
}

static char *
parse_and_render(const char *html, const char *base, LinkList *links, bool page)
{
	/* HTML declares no entities, so lifting the limit on depth lets nothing grow. */
	int options = HTML_PARSE_RECOVER | HTML_PARSE_NONET | HTML_PARSE_NOERROR |
	    HTML_PARSE_NOWARNING | XML_PARSE_HUGE | HTML_PARSE_IGNORE_ENC;
	g_autofree char *repaired = with_repaired_references(html);
	g_autoptr(xmlDoc) doc =
	    htmlReadMemory(repaired, (int)strlen(repaired), NULL, "UTF-8", options);
	return doc ? html_render((const xmlNode *)doc, base, links, page) : g_strdup("");
}

char *
html_page_to_text(const char *html, const char *base, LinkList *links)
{
	return parse_and_render(html, base, links, true);
}

char *
html_to_text(const char *html, const char *base, LinkList *links)
{
	return parse_and_render(html, base, links, false);
}
