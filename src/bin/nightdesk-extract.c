/*
 * nightdesk-extract - turn a stranger's bytes into text.
 *
 *	nightdesk-extract page CONTENT-TYPE URL
 *	nightdesk-extract mail
 *
 * It reads standard input, and prints one line of JSON, the text, a NUL, and the bytes
 * of any attachments. The daemon runs it in the sandbox, so a flaw in a parser
 * reaches no secret, file or network.
 */
#include <stdio.h>
#include <unistd.h>

#include <gmime/gmime.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "extract/extract.h"
#include "extract/mime.h"
#include "extract/page.h"

static json_t *
read_page(GBytes *bytes, const char *type, const char *url)
{
	g_autofree char *text = page_to_text(bytes, type, url);
	g_autofree char *plain = text_plain(text);
	return json_pack("{ss}", "text", plain);
}

static bool
extract(int argc, char **argv, GError **err)
{
	bool page = argc == 4 && g_str_equal(argv[1], "page");
	if (!page && !(argc == 2 && g_str_equal(argv[1], "mail")))
		return fail(
		    err, EX_USAGE, "usage: nightdesk-extract page TYPE URL | mail");
	g_autoptr(GBytes) bytes = file_read_fd(STDIN_FILENO, "input", EXTRACT_LIMIT, err);
	if (!bytes)
		return false;

	g_autoptr(GByteArray) files = g_byte_array_new();
	g_autoptr(json_t) result =
	    page ? read_page(bytes, argv[2], argv[3]) : mime_read(bytes, files, err);
	if (!result)
		return false;

	/* Apart from the JSON, which the daemon would be slow to parse. */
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

int
main(int argc, char **argv)
{
	g_mime_init();
	g_autoptr(GError) err = NULL;
	if (extract(argc, argv, &err))
		return EX_OK;
	fprintf(stderr, "%s\n", err->message);
	return error_status(err);
}
