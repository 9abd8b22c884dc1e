#include "extract/mime_text.h"

#include <string.h>

#include "base/charset.h"
#include "base/text.h"
#include "extract/html.h"

static gboolean
relabel(const GMatchInfo *match, GString *out, G_GNUC_UNUSED void *data)
{
	g_autofree char *label = g_match_info_fetch(match, 0);
	g_string_append(out, charset_name(label));
	return FALSE;
}

static const char *
charset_of(GMimeObject *part)
{
	return part ? g_mime_object_get_content_type_parameter(part, "charset") : NULL;
}

char *
mime_header_text(GMimeMessage *message, const char *name, size_t max)
{
	GMimeHeader *header = g_mime_header_list_get_header(
	    g_mime_object_get_header_list(GMIME_OBJECT(message)), name);
	GMimeObject *body = g_mime_message_get_mime_part(message);
	const char *raw = header ? g_mime_header_get_raw_value(header) : NULL;
	if (!raw)
		return NULL;

	/* A header is UTF-8; old mailers write it in the body's charset, and do not say
	 * so. */
	g_autofree char *unfolded = g_mime_utils_header_unfold(raw);
	bool utf8 = g_utf8_validate(unfolded, -1, NULL) && !strchr(unfolded, '\033');
	g_auto(Decoded) decoded =
	    charset_decode(unfolded, strlen(unfolded), utf8 ? NULL : charset_of(body));
	g_autoptr(GRegex) labels = g_regex_new(
	    "(?<==\\?)[\\w.:-]+(?=(\\*[\\w-]+)?\\?[bBqQ]\\?)", G_REGEX_RAW, 0, NULL);
	g_autofree char *relabelled =
	    g_regex_replace_eval(labels, decoded.text, -1, 0, 0, relabel, NULL, NULL);
	g_autofree char *text =
	    g_mime_utils_header_decode_text(NULL, relabelled ?: decoded.text);
	g_autofree char *line = text_line(text, max);
	return g_strconcat(
	    line, decoded.remark ? " [bad bytes were replaced]" : "", NULL);
}

GBytes *
mime_part_bytes(GMimePart *part)
{
	autounref GMimeStream *stream = g_mime_stream_mem_new();
	GMimeDataWrapper *content = g_mime_part_get_content(part);
	if (content)
		g_mime_data_wrapper_write_to_stream(content, stream);
	g_mime_stream_mem_set_owner(GMIME_STREAM_MEM(stream), FALSE);
	return g_byte_array_free_to_bytes(
	    g_mime_stream_mem_get_byte_array(GMIME_STREAM_MEM(stream)));
}

char *
mime_part_type(GMimeObject *part)
{
	g_autofree char *type =
	    g_mime_content_type_get_mime_type(g_mime_object_get_content_type(part));
	return g_strconcat(
	    type, charset_of(part) ? "; charset=" : NULL, charset_of(part), NULL);
}

char *
mime_part_text(GMimeObject *part, bool *replaced)
{
	g_autoptr(GBytes) bytes = mime_part_bytes(GMIME_PART(part));
	g_autofree char *type = mime_part_type(part);
	bool html = g_ascii_strncasecmp(type, "text/html", strlen("text/html")) == 0;
	g_autofree char *label = g_strdup(charset_of(part))
	    ?: html ? html_declared_charset(bytes, true)
	            : NULL;
	g_auto(Decoded) decoded = charset_decode_bytes(bytes, label);
	g_autofree char *text = html ? html_to_text(decoded.text, NULL, NULL)
	                             : g_strdup(g_strchomp(decoded.text));
	*replaced = decoded.remark != NULL;
	return g_strconcat(text, decoded.remark ? "\n" : NULL, decoded.remark, NULL);
}
