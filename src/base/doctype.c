#include "base/doctype.h"

#include <string.h>

#include "base/charset.h"
#include "base/error.h"
#include "base/file.h"
#include "base/lines.h"
#include "base/media.h"
#include "base/text.h"

#define ZIP "PK\3\4"
#define OFFICE "application/vnd.openxmlformats-officedocument."
#define OPEN "application/vnd.oasis.opendocument."

/* A zip file lists its members at its end. */
#define ZIP_DIRECTORY (256 * KIB)

typedef struct {
	const char *kind, *extensions, *types;
	const char *signature; /* its first bytes */
	const char *member; /* of a zip: the name, or the declared type, that tells it */
	bool text;
} Format;

/* The last one also serves other XML. */
static const Format formats[] = {
	{ "pdf", "pdf", "application/pdf application/x-pdf", "%PDF-", NULL, false },
	{ "docx", "docx docm dotx", OFFICE "wordprocessingml.document", ZIP,
	    "word/document", false },
	{ "xlsx", "xlsx xlsm xltx", OFFICE "spreadsheetml.sheet", ZIP, "xl/workbook.xml",
	    false },
	{ "pptx", "pptx pptm ppsx potx", OFFICE "presentationml.presentation", ZIP,
	    "ppt/presentation.xml", false },
	{ "odt", "odt ott", OPEN "text", ZIP, "mimetype" OPEN "text", false },
	{ "ods", "ods", OPEN "spreadsheet", ZIP, "mimetype" OPEN "spreadsheet", false },
	{ "odp", "odp", OPEN "presentation", ZIP, "mimetype" OPEN "presentation", false },
	{ "epub", "epub", "application/epub+zip", ZIP, "mimetypeapplication/epub+zip",
	    false },
	{ "doc", "doc dot", "application/msword", NULL, NULL, false },
	{ "xls", "xls", "application/vnd.ms-excel", NULL, NULL, false },
	{ "ppt", "ppt pps", "application/vnd.ms-powerpoint", NULL, NULL, false },
	{ "rtf", "rtf", "application/rtf text/rtf", "{\\rtf", NULL, false },
	{ "ics", "ics ical ifb", "text/calendar application/ics", "BEGIN:VCALENDAR", NULL,
	    true },
	{ "html", "html htm xhtml", "text/html application/xhtml+xml", NULL, NULL, true },
	{ "feed", "rss atom",
	    "application/rss+xml application/atom+xml application/feed+json", NULL, NULL,
	    true },
};

static bool
has_signature(const Format *format, GBytes *bytes)
{
	size_t size = 0;
	const char *start = g_bytes_get_data(bytes, &size), *member = format->member;
	if (size >= strlen(BOM) && memcmp(start, BOM, strlen(BOM)) == 0) {
		start += strlen(BOM);
		size -= strlen(BOM);
	}
	if (!format->signature || size < strlen(format->signature) ||
	    memcmp(start, format->signature, strlen(format->signature)) != 0)
		return false;
	if (!member)
		return true;
	size_t window = MIN(size, ZIP_DIRECTORY);
	return g_str_has_prefix(member, "mimetype")
	    ? memmem(start, MIN(size, 200), member, strlen(member))
	    : memmem(start + size - window, window, member, strlen(member));
}

static const char *
extension_of(const char *name)
{
	const char *dot = strrchr(name, '.');
	return dot && !strchr(dot, '/') ? dot + 1 : "";
}

static char *
bare_type(const char *type)
{
	return g_ascii_strdown(type, (gssize)strcspn(type, "; \t"));
}

/* A text that is called a binary format is text: Windows sends a CSV as ms-excel. */
static bool
may_be(const Format *format, GBytes *bytes)
{
	size_t size = 0;
	const char *start = g_bytes_get_data(bytes, &size);
	bool late_pdf = size && memmem(start, MIN(size, KIB), "%PDF-", 5);
	return size && format->text == (charset_is_text(bytes) && !late_pdf);
}

/* Whether XML is a feed, or must be decoded by the charset that it declares. */
static bool
needs_xml_reader(GBytes *bytes)
{
	size_t size = 0;
	const char *start = g_bytes_get_data(bytes, &size) ?: "";
	g_autofree char *head = g_strndup(start, MIN(size, KIB));
	return strstr(head, "<rss") || strstr(head, "<feed") ||
	    strstr(head, "<rdf:RDF") ||
	    (strstr(head, "encoding") && !g_utf8_validate_len(start, size, NULL));
}

static const Format *
format_of(GBytes *bytes, const char *type, const char *name)
{
	g_autofree char *bare = bare_type(type);
	const Format *end = formats + G_N_ELEMENTS(formats);
	for (const Format *format = formats; format < end; format++)
		if (has_signature(format, bytes))
			return format;
	for (const Format *format = formats; format < end; format++)
		if (text_is_among(bare, format->types) && may_be(format, bytes))
			return format;
	for (const Format *format = formats; format < end; format++)
		if (text_is_among(extension_of(name), format->extensions) &&
		    may_be(format, bytes) &&
		    !(format->text && g_str_has_prefix(bare, "text/")))
			return format;
	return text_is_among(extension_of(name), "xml") && needs_xml_reader(bytes)
	    ? end - 1
	    : NULL;
}

const char *
doctype_of(GBytes *bytes, const char *type, const char *name)
{
	const Format *format = format_of(bytes, type, name);
	return format ? format->kind : NULL;
}

bool
doctype_is_text(const char *kind)
{
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (g_str_equal(kind, formats[i].kind))
			return formats[i].text;
	return false;
}

/* The command under a key that is one of words: ".PDF" is "pdf". */
static const json_t *
command_among(const json_t *converters, const char *words)
{
	const char *key;
	json_t *command;
	json_object_foreach((json_t *)converters, key, command)
		if (text_is_among(key + strspn(key, "*."), words))
			return command;
	return NULL;
}

const json_t *
doctype_command(
    const json_t *converters, GBytes *bytes, const char *type, const char *name)
{
	if (!json_object_size(converters))
		return NULL;
	const Format *format = format_of(bytes, type, name);
	const char *image =
	    media_type(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	g_autofree char *bare = bare_type(image ?: type);
	g_autofree char *family =
	    g_strdup_printf("%.*s/*", (int)strcspn(bare, "/"), bare);
	g_autofree char *known =
	    format ? g_strconcat(format->kind, " ", format->types, NULL) : NULL;
	return command_among(converters, extension_of(name))
	    ?: command_among(converters, known ?: "")
	    ?: command_among(converters, bare)
	    ?: command_among(converters, family);
}

char *
doctype_program(const json_t *command)
{
	const char *line = json_string_value(command);
	return line ? g_strndup(line, strcspn(line, " \t\n"))
	            : g_strdup(json_string_value(json_array_get(command, 0)));
}

bool
doctype_is_convertible(
    const json_t *converters, GBytes *bytes, const char *type, const char *name)
{
	return format_of(bytes, type, name) ||
	    doctype_command(converters, bytes, type, name);
}

bool
doctype_has_name(const json_t *converters, const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (text_is_among(extension_of(name), formats[i].extensions))
			return true;
	return command_among(converters, extension_of(name));
}

bool
doctype_check(Config *config, GError **err)
{
	/* clang-format off */
	static const char schema[] = JSON_TEXT({
		"type": "object",
		"maxProperties": 100,
		"additionalProperties": {
			"type": ["string", "array"], "minLength": 1, "maxLength": 1000,
			"minItems": 1, "maxItems": 100, "items": {"type": "string", "maxLength": 1000}
		}
	});
	/* clang-format on */
	if (!yaml_check(config->yaml, "convert", schema, err))
		return false;
	const char *key;
	json_t *command;
	json_object_foreach(config_get(config, "convert"), key, command)
		if (!g_regex_match_simple(
		        "^((\\*?\\.)?\\w+|\\w+/([\\w.+-]+|\\*))\\z", key, 0, 0)) {
			fail(err, EX_CONFIG,
			    "convert.%s: a key is an extension or a media type, such as djvu or image/png",
			    key);
			return yaml_blame(config->yaml, err);
		}
	return true;
}
