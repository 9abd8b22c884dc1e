#include "extract/page.h"

#include <string.h>

#include "base/text.h"
#include "extract/feed.h"
#include "extract/gmime.h"
#include "extract/html.h"

static char *
decode(const char *bytes, size_t size, const char *charset)
{
	autounref GMimeFilter *filter =
	    charset ? g_mime_filter_charset_new(charset, "UTF-8") : NULL;
	char *text = (char *)bytes;
	size_t before = 0;
	if (filter)
		g_mime_filter_complete(filter, text, size, 0, &text, &size, &before);
	return text_decode(text, size, NULL);
}

char *
page_to_text(GBytes *bytes, const char *type, const char *url)
{
	size_t size = 0;
	const char *body = g_bytes_get_data(bytes, &size) ?: "";
	autounref GMimeContentType *parsed = g_mime_content_type_parse(NULL, type);
	const char *charset = g_mime_content_type_get_parameter(parsed, "charset");
	g_autofree char *text = decode(body, size, charset);

	/* Left to itself, libxml2 takes a page that declares nothing for Latin-1. */
	const char *encoding =
	    charset || g_utf8_validate_len(body, size, NULL) ? "UTF-8" : NULL;
	if (encoding) {
		body = text;
		size = strlen(text);
	}

	/* Feeds are served under every type there is. */
	char *feed = feed_to_text(body, size, encoding, url);
	if (feed)
		return feed;
	if (g_mime_content_type_is_type(parsed, "text", "html") ||
	    g_mime_content_type_is_type(parsed, "application", "xhtml+xml") ||
	    (!*type && *text == '<'))
		return html_to_text(body, size, encoding, url);
	return g_steal_pointer(&text);
}
