#include "extract/mime_text.h"

#include <string.h>

#include "base/charset.h"
#include "base/text.h"
#include "extract/html.h"

/* What follows the charset in an encoded word of RFC 2047. */
#define WORD_REST "\\?[bq]\\?[^?]*+\\?="

/* The bytes of an encoded word's text, with GMime's decoders. */
static void
append_word(GByteArray *bytes, char encoding, char *text)
{
	bool base64 = g_ascii_tolower(encoding) == 'b';
	g_autofree char *input = base64
	    ? g_strconcat(text, &"==="[(strlen(text) + 3) % 4], NULL)
	    : g_strdup(g_strdelimit(text, "_", ' '));
	GMimeEncoding state;
	g_mime_encoding_init_decode(&state,
	    base64 ? GMIME_CONTENT_ENCODING_BASE64
	           : GMIME_CONTENT_ENCODING_QUOTEDPRINTABLE);
	g_autofree char *output = g_malloc(g_mime_encoding_outlen(&state, strlen(input)));
	g_byte_array_append(bytes, (guint8 *)output,
	    g_mime_encoding_flush(&state, input, strlen(input), output));
}

/* Decodes neighbouring words of one charset together: mailers split characters between
 * them. */
static gboolean
decode_words(const GMatchInfo *match, GString *out, void *replaced)
{
	g_autofree char *words = g_match_info_fetch(match, 0),
	                *label = g_match_info_fetch(match, 1);
	g_auto(GStrv) fields = g_strsplit(words, "?", -1);
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	for (guint i = 0, count = g_strv_length(fields); i + 4 < count; i += 4)
		append_word(bytes, *fields[i + 2], fields[i + 3]);
	g_auto(Decoded) decoded = charset_decode(bytes->data, bytes->len, label);
	g_string_append(out, decoded.text);
	*(bool *)replaced |= decoded.remark != NULL;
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
	bool replaced = decoded.remark != NULL;
	g_autoptr(GRegex) words = strstr(decoded.text, "=?")
	    ? g_regex_new("=\\?([\\w.:-]++)(?:\\*[\\w-]++)?" WORD_REST
	                  "(?:\\s*+=\\?\\1" WORD_REST ")*+(?:\\s++(?==\\?))?",
	          G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL)
	    : NULL;
	g_autofree char *text = words ? g_regex_replace_eval(words, decoded.text, -1, 0,
	                                    0, decode_words, &replaced, NULL)
	                              : NULL;
	g_autofree char *line = text_line(text ?: decoded.text, max);
	return g_strconcat(line, replaced ? " [bad bytes were replaced]" : "", NULL);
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
