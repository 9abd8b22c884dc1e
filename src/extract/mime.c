#include "extract/mime.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "extract/gmime.h"
#include "extract/html.h"

#define MAX_ATTACHMENTS 50
#define MAX_DEPTH 32
#define MAX_HEADER 2000
#define MAX_ID 250
#define MAX_REFERENCES 100

typedef struct {
	GString *text;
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
append_content(GByteArray *out, GMimePart *part)
{
	autounref GMimeStream *stream = g_mime_stream_mem_new();
	GMimeDataWrapper *content = g_mime_part_get_content(part);
	if (content)
		g_mime_data_wrapper_write_to_stream(content, stream);
	GByteArray *bytes = g_mime_stream_mem_get_byte_array(GMIME_STREAM_MEM(stream));
	g_byte_array_append(out, bytes->data, bytes->len);
}

static void
read_message(MimeWalk *walk, GMimeMessage *message, int depth)
{
	static const char *const shown[] = { "From", "Reply-To", "To", "Cc", "Date",
		"Subject", "Message-ID" };
	for (size_t i = 0; i < G_N_ELEMENTS(shown); i++) {
		const char *value = header(message, shown[i]);
		g_autofree char *line = value ? text_line(value, MAX_HEADER) : NULL;
		if (line)
			g_string_append_printf(walk->text, "%s: %s\n", shown[i], line);
	}
	g_string_append_c(walk->text, '\n');
	if (depth > 0 && !walk->returned)
		walk->returned = g_strdup(g_mime_message_get_message_id(message));
	read_part(walk, g_mime_message_get_mime_part(message), depth + 1);
}

static char *
part_text(GMimeObject *part)
{
	g_autofree char *raw = g_mime_text_part_get_text(GMIME_TEXT_PART(part));
	g_autofree char *text = text_decode(raw, raw ? strlen(raw) : 0, NULL);
	return has_type(part, "text", "html")
	    ? html_to_text(text, strlen(text), "UTF-8", NULL)
	    : g_strchomp(g_steal_pointer(&text));
}

/* The parts of a bounce that are written as headers. */
static void
read_report(MimeWalk *walk, GMimePart *part)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	append_content(bytes, part);
	g_autofree char *text = text_decode(bytes->data, bytes->len, NULL);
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
read_attachment(MimeWalk *walk, GMimePart *part)
{
	if (json_array_size(walk->attachments) == MAX_ATTACHMENTS) {
		walk->left_out++;
		return;
	}
	guint start = walk->files->len;
	append_content(walk->files, part);
	g_autofree char *name =
	    text_line(g_mime_part_get_filename(part) ?: "attachment", MAX_ID);
	json_array_append_new(walk->attachments,
	    json_pack(
	        "{ss sI}", "name", name, "size", (json_int_t)walk->files->len - start));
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
		g_autofree char *text = part_text(part);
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
		g_autofree char *text = part_text(part);
		g_string_append_printf(walk->text, "%s\n\n", text);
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
mime_read(GBytes *bytes, GByteArray *files, GError **err)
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
	MimeWalk walk = { .text = text, .attachments = attachments, .files = files };
	read_message(&walk, message, 0);
	if (walk.left_out)
		g_string_append_printf(
		    text, "[%d more parts are left out]", walk.left_out);
	json_t *parsed = describe(message, &walk);
	g_free(walk.returned);
	g_free(walk.failed);
	return parsed;
}
