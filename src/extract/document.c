#include "extract/document.h"

#include <string.h>

#include "base/charset.h"
#include "base/doctype.h"
#include "base/text.h"
#include "extract/calendar.h"
#include "extract/convert.h"
#include "extract/feed.h"
#include "extract/html.h"

static Decoded
decode(GBytes *bytes, const char *type, bool html)
{
	g_autofree char *label =
	    charset_of_type(type) ?: html_declared_charset(bytes, html);
	/* Browsers, unlike mail readers, take ASCII for Windows-1252. */
	bool ascii = html && label && text_is_among(label, "us-ascii ascii");
	return charset_decode_bytes(bytes, ascii ? "windows-1252" : label);
}

static char *
text_format_to_text(GBytes *bytes, const char *kind, Reading *reading)
{
	const char *raw = g_bytes_get_data(bytes, NULL);
	bool html = g_str_equal(kind, "html") ||
	    (!*kind && !*reading->type && *reading->url && g_bytes_get_size(bytes) &&
	        *raw == '<');
	g_auto(Decoded) decoded = decode(bytes, reading->type, html);
	const char *base = *reading->url ? reading->url : NULL;

	/* Feeds are served under every type there is. */
	if (reading->by_entry && (reading->entries = feed_to_entries(decoded.text, base)))
		return g_strdup("");
	g_autofree char *text = feed_to_text(decoded.text, base, reading->links);
	if (!text && html)
		text = html_page_to_text(decoded.text, base, reading->links);
	if (!text && g_str_equal(kind, "ics"))
		text = calendar_to_text(decoded.text);
	reading->replaced = decoded.remark != NULL;
	return g_strconcat(
	    decoded.remark ?: "", decoded.remark ? "\n" : "", text ?: decoded.text, NULL);
}

char *
document_to_text(GBytes *bytes, Reading *reading, GError **err)
{
	const json_t *command =
	    doctype_command(reading->converters, bytes, reading->type, reading->name);
	const char *kind = doctype_of(bytes, reading->type, reading->name) ?: "";
	if (command)
		return convert_with(command, bytes, reading, err);
	if (convert_knows(kind))
		return convert_document(kind, bytes, reading, err);
	return text_format_to_text(bytes, kind, reading);
}
