/*
 * nightdesk-extract - turn a stranger's bytes into text.
 *
 *	nightdesk-extract document|entries CONTENT-TYPE URL NAME PAGE
 *	nightdesk-extract mail
 *
 * Any of the four arguments may be empty; extract/extract.h says what they mean.
 * It reads standard input, and prints one line of JSON, the text, a NUL, and the bytes
 * of any attachments. The daemon runs it in the sandbox, so a flaw in a parser or a
 * converter reaches no secret, file or network.
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <gmime/gmime.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "extract/document.h"
#include "extract/extract.h"
#include "extract/mime.h"

/* Converters end this long before we are ended, so that a mail's own text is not lost. */
#define TIME_TO_FINISH (15 * G_TIME_SPAN_SECOND)

static json_t *
read_document(GBytes *bytes, Reading *reading, const char *page)
{
	g_autoptr(LinkList) links = reading->links = *page ? link_list_new(page) : NULL;
	g_autoptr(GError) err = NULL;
	g_autofree char *text = document_to_text(bytes, reading, &err);
	reading->links = NULL;
	if (!text)
		return json_pack("{ss ss}", "text", "", "error", err->message);
	g_autoptr(GString) whole = g_string_new(text);
	link_list_append(whole, links);
	g_autofree char *plain = text_plain(whole->str);
	return json_pack("{ss sb so*}", "text", plain, "replaced", reading->replaced,
	    "entries", g_steal_pointer(&reading->entries));
}

static bool
print(json_t *result, const GByteArray *files, GError **err)
{
	/* The text is apart from the JSON, which the daemon would be slow to parse. */
	g_autoptr(json_t) text = json_incref(json_object_get(result, "text"));
	json_object_del(result, "text");
	g_autoptr(GString) line = g_string_new(NULL);
	json_append_text(line, result);
	g_string_append_c(line, '\n');
	if (!file_write_all(STDOUT_FILENO, line->str, line->len) ||
	    !file_write_all(
	        STDOUT_FILENO, json_string_value(text), json_string_length(text) + 1) ||
	    !file_write_all(STDOUT_FILENO, files->data, files->len))
		return fail_errno(err, "write");
	return true;
}

static bool
extract(int argc, char **argv, GError **err)
{
	bool document = argc == 6 && text_is_among(argv[1], "document entries");
	if (!document && !(argc == 2 && g_str_equal(argv[1], "mail")))
		return fail(err, EX_USAGE,
		    "usage: nightdesk-extract document|entries TYPE URL NAME PAGE | mail");
	g_autoptr(GBytes) bytes = file_read_fd(STDIN_FILENO, "input", EXTRACT_LIMIT, err);
	if (!bytes)
		return false;

	const char *commands = g_getenv(CONVERTERS_VARIABLE) ?: "";
	g_autoptr(json_t) converters = json_from_text(commands, strlen(commands), NULL);
	g_autoptr(json_t) missing = json_array();
	Reading reading = { .converters = converters,
		.deadline = g_get_monotonic_time() + EXTRACT_TIMEOUT - TIME_TO_FINISH,
		.missing = missing };
	g_autoptr(GByteArray) files = g_byte_array_new();
	g_autoptr(json_t) result = NULL;
	if (document) {
		reading.by_entry = g_str_equal(argv[1], "entries");
		reading.type = argv[2];
		reading.url = argv[3];
		reading.name = argv[4];
		result = read_document(bytes, &reading, argv[5]);
	} else {
		g_mime_init();
		result = mime_read(bytes, &reading, files, err);
	}
	json_object_set(result, "missing", missing);
	return result && print(result, files, err);
}

int
main(int argc, char **argv)
{
	g_autoptr(GError) err = NULL;
	if (extract(argc, argv, &err))
		return EX_OK;
	fprintf(stderr, "%s\n", err->message);
	return error_status(err);
}
