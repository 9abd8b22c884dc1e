#include "extract/mime.h"

#include <string.h>

#include "base/charset.h"
#include "base/doctype.h"
#include "base/error.h"
#include "base/text.h"
#include "extract/extract.h"
#include "extract/mime_text.h"

#define MAX_ATTACHMENTS 50
#define MAX_APPENDIX (32 * MIB)
#define MAX_DEPTH 32
#define MAX_HEADER 2000
#define MAX_ID 250
#define MAX_REFERENCES 100

typedef struct {
	const Reading *reading;
	GString *text;
	GString *appendix; /* the attachments' text, which follows the body */
	char *last_text;   /* the latest of those */
	json_t *attachments;
	GByteArray *files;
	int left_out;
	char *returned; /* the id of the first message that this one encloses */
	char *failed;   /* the recipient that a delivery report is about */
} MimeWalk;

static void read_part(MimeWalk *walk, GMimeObject *part, int depth);

static GMimeParser *
parser_for(const void *bytes, size_t size)
{
	autounref GMimeStream *stream = g_mime_stream_mem_new_with_buffer(bytes, size);
	return g_mime_parser_new_with_stream(stream);
}

static const char *
header(GMimeMessage *message, const char *name)
{
	return g_mime_object_get_header(GMIME_OBJECT(message), name);
}

static bool
header_starts(GMimeMessage *message, const char *name, const char *word)
{
	const char *value = header(message, name);
	return value && g_ascii_strncasecmp(value, word, strlen(word)) == 0;
}

static bool
has_type(GMimeObject *part, const char *type, const char *subtype)
{
	return part &&
	    g_mime_content_type_is_type(
	        g_mime_object_get_content_type(part), type, subtype);
}

static void
read_message(MimeWalk *walk, GMimeMessage *message, int depth)
{
	static const char *const shown[] = { "From", "Reply-To", "To", "Cc", "Date",
		"Subject", "Message-ID" };
	for (size_t i = 0; i < G_N_ELEMENTS(shown); i++) {
		g_autofree char *line = mime_header_text(message, shown[i], MAX_HEADER);
		if (line)
			g_string_append_printf(walk->text, "%s: %s\n", shown[i], line);
	}
	g_string_append_c(walk->text, '\n');
	if (depth > 0 && !walk->returned)
		walk->returned = g_strdup(g_mime_message_get_message_id(message));
	read_part(walk, g_mime_message_get_mime_part(message), depth + 1);
}

/* The parts of a bounce that are written as headers. */
static void
read_report(MimeWalk *walk, GMimePart *part)
{
	g_autoptr(GBytes) bytes = mime_part_bytes(part);
	g_autofree char *text = text_decode_bytes(bytes, NULL);
	g_string_append_printf(walk->text, "%s\n\n", g_strchomp(text));

	g_auto(GStrv) groups = g_strsplit(text, "\n\n", MAX_REFERENCES);
	for (char **group = groups; *group; group++) {
		g_autofree char *headers = g_strconcat(*group, "\n\n", NULL);
		autounref GMimeParser *parser = parser_for(headers, strlen(headers));
		autounref GMimeMessage *fields =
		    g_mime_parser_construct_message(parser, NULL);
		if (fields && !walk->returned)
			walk->returned = g_strdup(g_mime_message_get_message_id(fields));
		if (fields && !walk->failed)
			walk->failed = g_strdup(header(fields, "Final-Recipient"));
	}
}

static void
keep_file(MimeWalk *walk, const char *name, GBytes *bytes)
{
	g_byte_array_append(
	    walk->files, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	json_array_append_new(walk->attachments,
	    json_pack(
	        "{ss sI}", "name", name, "size", (json_int_t)g_bytes_get_size(bytes)));
}

/* Adds the text of an attachment that has any, or why it cannot be read. */
static void
add_attachment_text(MimeWalk *walk, GMimeObject *part, const char *name, GBytes *bytes)
{
	g_autofree char *type = mime_part_type(part);
	Reading reading = *walk->reading;
	reading.type = type;
	reading.name = name;
	reading.url = "";
	bool plain = charset_is_text(bytes) &&
	    (has_type(part, "text", "*") ||
	        g_regex_match_simple(
	            "\\.(txt|md|csv|tsv|log|json|xml|vcf)$", name, G_REGEX_CASELESS, 0));
	if (!plain && !doctype_is_convertible(reading.converters, bytes, type, name))
		return;
	g_autoptr(GError) err = NULL;
	g_autofree char *text = document_to_text(bytes, &reading, &err)
	    ?: g_strdup_printf(UNREADABLE, err->message);
	/* An invitation often comes twice: as a part, and as a file. */
	bool repeat = g_strcmp0(text, walk->last_text) == 0 && !err;
	if (walk->appendix->len + strlen(text) > MAX_APPENDIX)
		g_string_append_printf(walk->appendix, "==> %s <==\n" UNREADABLE "\n\n",
		    name, "the mail has too much text");
	else if (!repeat)
		g_string_append_printf(walk->appendix, "==> %s <==\n%s\n\n", name, text);
	g_free(walk->last_text);
	walk->last_text = g_steal_pointer(&text);
}

static void
read_attachment(MimeWalk *walk, GMimePart *part)
{
	if (json_array_size(walk->attachments) >= MAX_ATTACHMENTS) {
		walk->left_out++;
		return;
	}
	bool calendar = has_type(GMIME_OBJECT(part), "text", "calendar");
	g_autofree char *name = text_line(g_mime_part_get_filename(part)
	        ?: calendar ? "invitation.ics"
	                    : "attachment",
	    MAX_ID);
	g_autoptr(GBytes) bytes = mime_part_bytes(part);
	keep_file(walk, name, bytes);
	add_attachment_text(walk, GMIME_OBJECT(part), name, bytes);
}

/* Where bytes had to be replaced, the part is kept as it came. */
static void
read_prose(MimeWalk *walk, GMimeObject *part)
{
	bool replaced = false;
	g_autofree char *text = mime_part_text(part, &replaced);
	g_string_append_printf(walk->text, "%s\n\n", text);
	if (replaced && json_array_size(walk->attachments) < MAX_ATTACHMENTS) {
		g_autoptr(GBytes) bytes = mime_part_bytes(GMIME_PART(part));
		keep_file(walk,
		    has_type(part, "text", "html") ? "original.html" : "original.txt",
		    bytes);
	}
}

/* The last alternative that has text: mail readers show that one. */
static GMimeObject *
best_alternative(GMimeMultipart *parts)
{
	for (int i = g_mime_multipart_get_count(parts) - 1; i >= 0; i--) {
		GMimeObject *part = g_mime_multipart_get_part(parts, i);
		if (GMIME_IS_MULTIPART(part))
			return part;
		if (!has_type(part, "text", "plain") && !has_type(part, "text", "html"))
			continue;
		g_autofree char *text = mime_part_text(part, &(bool){ false });
		if (!text_is_blank(text))
			return part;
	}
	return NULL;
}

static void
read_parts(MimeWalk *walk, GMimeMultipart *parts, int depth)
{
	bool alternatives = has_type(GMIME_OBJECT(parts), "multipart", "alternative");
	GMimeObject *best = alternatives ? best_alternative(parts) : NULL;
	for (int i = 0; i < g_mime_multipart_get_count(parts); i++) {
		GMimeObject *part = g_mime_multipart_get_part(parts, i);
		bool repeats = best && part != best &&
		    (has_type(part, "text", "plain") || has_type(part, "text", "html"));
		if (!repeats)
			read_part(walk, part, depth + 1);
	}
}

static void
read_leaf(MimeWalk *walk, GMimeObject *part)
{
	bool prose = has_type(part, "text", "plain") || has_type(part, "text", "html");
	if (prose && !g_mime_part_is_attachment(GMIME_PART(part))) {
		read_prose(walk, part);
	} else if (has_type(part, "message", "delivery-status") ||
	    has_type(part, "text", "rfc822-headers")) {
		read_report(walk, GMIME_PART(part));
	} else {
		read_attachment(walk, GMIME_PART(part));
	}
}

static void
read_part(MimeWalk *walk, GMimeObject *part, int depth)
{
	GMimeMessage *enclosed = GMIME_IS_MESSAGE_PART(part)
	    ? g_mime_message_part_get_message(GMIME_MESSAGE_PART(part))
	    : NULL;
	if (depth > MAX_DEPTH) {
		walk->left_out++;
	} else if (enclosed) {
		g_string_append(walk->text, "[An enclosed message]\n");
		read_message(walk, enclosed, depth);
	} else if (GMIME_IS_MULTIPART(part)) {
		read_parts(walk, GMIME_MULTIPART(part), depth);
	} else if (GMIME_IS_PART(part)) {
		read_leaf(walk, part);
	}
}

/* Who wrote the mail, by RFC 3834 and the older headers that are still sent. */
static const char *
origin(GMimeMessage *message)
{
	if (has_type(g_mime_message_get_mime_part(message), "multipart", "report") ||
	    header(message, "X-Failed-Recipients"))
		return "bounce";
	if (header_starts(message, "Auto-Submitted", "auto-replied") ||
	    header_starts(message, "Precedence", "auto_reply") ||
	    header(message, "X-Autoreply") || header(message, "X-Autorespond"))
		return "responder";
	if ((header(message, "Auto-Submitted") &&
	        !header_starts(message, "Auto-Submitted", "no")) ||
	    header_starts(message, "Return-Path", "<>") || header(message, "List-Id") ||
	    header_starts(message, "Precedence", "bulk") ||
	    header_starts(message, "Precedence", "junk") ||
	    header_starts(message, "Precedence", "list"))
		return "program";
	return "person";
}

/* An id goes into names of threads and keys, which have their limits. */
static json_t *
id_json(const char *id)
{
	if (!id || !*id)
		return NULL;
	g_autofree char *line =
	    strlen(id) > MAX_ID ? text_digest(id, strlen(id)) : text_line(id, MAX_ID);
	return json_string(line);
}

static void
add_references(json_t *ids, const char *value)
{
	GMimeReferences *list = value ? g_mime_references_parse(NULL, value) : NULL;
	if (!list)
		return;
	int count = g_mime_references_length(list);
	for (int i = 0; i < count; i++)
		if (i == 0 || count - i < MAX_REFERENCES)
			json_array_append_new(
			    ids, id_json(g_mime_references_get_message_id(list, i)));
	g_mime_references_free(list);
}

static const char *
sender(GMimeMessage *message)
{
	InternetAddressList *from = g_mime_message_get_from(message);
	InternetAddress *first = internet_address_list_length(from) > 0
	    ? internet_address_list_get_address(from, 0)
	    : NULL;
	return first && INTERNET_ADDRESS_IS_MAILBOX(first)
	    ? internet_address_mailbox_get_addr(INTERNET_ADDRESS_MAILBOX(first))
	    : NULL;
}

static json_t *
describe(GMimeMessage *message, const MimeWalk *walk)
{
	const char *from = origin(message);
	json_t *references = json_array();
	add_references(references, header(message, "References"));
	add_references(references, header(message, "In-Reply-To"));
	if (g_str_equal(from, "bounce"))
		json_array_append_new(references, id_json(walk->returned));

	const char *failed = walk->failed ?: header(message, "X-Failed-Recipients");
	g_autofree char *text = g_strchomp(text_plain(walk->text->str));
	return json_pack("{ss so* so so* ss sO}", "text", text, "id",
	    id_json(g_mime_message_get_message_id(message)), "references", references,
	    "sender", id_json(failed ?: sender(message)), "origin", from, "attachments",
	    walk->attachments);
}

/* What an editor may put before the headers: a BOM, and blank lines. */
static size_t
preamble_size(const char *text)
{
	return strspn(text, "\xef\xbb\xbf \t\r\n");
}

json_t *
mime_read(GBytes *bytes, const Reading *reading, GByteArray *files, GError **err)
{
	size_t size = 0;
	const char *raw = g_bytes_get_data(bytes, &size) ?: "";
	g_autofree char *lines = memchr(raw, '\n', size)
	    ? NULL
	    : g_strdelimit(g_memdup2(raw, size + 1), "\r", '\n');
	raw = lines ?: raw;
	size_t skip = preamble_size(raw);
	autounref GMimeParser *parser = parser_for(raw + skip, size - skip);
	autounref GMimeMessage *message = g_mime_parser_construct_message(parser, NULL);
	if (!message ||
	    !(header(message, "From") || header(message, "Subject") ||
	        header(message, "Message-ID"))) {
		fail(err, EX_DATAERR,
		    "not a mail message: it has no From, Subject or Message-ID header");
		return NULL;
	}

	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(json_t) attachments = json_array();
	g_autoptr(GString) appendix = g_string_new(NULL);
	MimeWalk walk = { .reading = reading,
		.text = text,
		.appendix = appendix,
		.attachments = attachments,
		.files = files };
	read_message(&walk, message, 0);
	g_string_append(text, appendix->str);
	if (walk.left_out)
		g_string_append_printf(
		    text, "[%d more parts are left out]", walk.left_out);
	json_t *parsed = describe(message, &walk);
	g_free(walk.returned);
	g_free(walk.failed);
	g_free(walk.last_text);
	return parsed;
}
