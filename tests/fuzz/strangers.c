/*
 * strangers.c - the mail, pages, feeds and Office files that nightdesk-extract turns into
 * text.
 */
#include <string.h>

#include <archive.h>
#include <archive_entry.h>

#include "base/file.h"
#include "extract/document.h"
#include "extract/gmime.h"
#include "extract/mime.h"
#include "extract/ooxml.h"
#include "fuzz.h"

/* As nightdesk-extract has them: GMime is set up, and a NUL follows the bytes. */
static GBytes *
as_read(const char *bytes, size_t size)
{
	static bool is_set_up;
	if (!is_set_up)
		g_mime_init();
	is_set_up = true;
	return g_string_free_to_bytes(g_string_new_len(size ? bytes : "", (gssize)size));
}

static void
check_mail(GBytes *input)
{
	g_autoptr(GBytes) bytes =
	    as_read(g_bytes_get_data(input, NULL), g_bytes_get_size(input));
	g_autoptr(GByteArray) files = g_byte_array_new();
	g_autoptr(GError) err = NULL;
	g_autoptr(json_t) letter =
	    mime_read(bytes, &(Reading){ .deadline = 1 }, files, &err);
	assert_either(letter, err);
	if (!letter)
		return;
	assert_text(field_str(letter, "text"));
	g_assert_null(strpbrk(field_str(letter, "text"), "\r\033"));
	g_assert_null(strchr(field_str(letter, "id") ?: "", '\n'));

	const json_t *attachments = json_object_get(letter, "attachments");
	gint64 size = 0;
	for (size_t i = 0; i < json_array_size(attachments); i++)
		size += field_int(json_array_get(attachments, i), "size");
	g_assert_cmpint(size, ==, files->len);
}

/* clang-format off */
#define PART(type, rest) "--b\nContent-Type: " type "\n" rest "\n"

const Target mail_target = { "mail", check_mail, SEEDS(
	"From: =?utf-8?q?Zo=C3=AB?= <z@example.com>\r\nTo: a: b@example.com;\r\nSubject: =?iso-8859-1?b?6Q==?=\r\n"
	"Message-ID: <1@example.com>\r\nReferences: <2@a> <3@a>\r\nIn-Reply-To: <3@a>\r\nList-Id: a\r\n\r\nHello\r\n",
	"From: a@example.com\nContent-Type: multipart/alternative; boundary=b\n\n"
	PART("text/plain; charset=koi8-r", "Content-Transfer-Encoding: quoted-printable\n\n=E1=\nb")
	PART("text/html", "\n<p>a <a href='https://example.com/'>b</a>")
	PART("image/png", "Content-Disposition: attachment; filename*=utf-8``%C3%A9.png\nContent-Transfer-Encoding: base64\n\nYQ==")
	"--b--\n",
	"Subject: Undelivered\nContent-Type: multipart/report; boundary=b\n\n"
	PART("message/delivery-status", "\nReporting-MTA: dns; a\n\nFinal-Recipient: rfc822; b@example.com")
	PART("text/rfc822-headers", "\nMessage-ID: <1@a>")
	PART("message/rfc822", "\nFrom: a@example.com\nAuto-Submitted: auto-replied\n\nAway")
	"--b--\n") };
/* clang-format on */

/* The input's first line is the Content-Type. */
static void
check_page(GBytes *input)
{
	size_t size = 0;
	const char *start = g_bytes_get_data(input, &size);
	const char *newline = size ? memchr(start, '\n', size) : NULL;
	if (!newline)
		return;
	g_autofree char *type = g_strndup(start, newline - start);
	g_autoptr(GBytes) body = as_read(newline + 1, start + size - newline - 1);
	g_autoptr(LinkList) links = link_list_new("1a2b");
	g_autoptr(GError) err = NULL;
	/* The deadline is past, so no converter starts. */
	Reading reading = { .type = type,
		.name = "",
		.url = "https://example.com/a/b",
		.links = links,
		.deadline = 1 };
	g_autofree char *text = document_to_text(body, &reading, &err);
	assert_either(text, err);
	g_assert_cmpuint(strlen(text ?: ""), <=, 100 * size + 200);
}

/* clang-format off */
const Target page_target = { "page", check_page, SEEDS(
	"text/html\n<!doctype html><meta charset='latin1'><base href='/c/'><title>a</title><nav><a href='d'>e</a></nav>\n"
	"<ol><li>a<ul><li><pre> b\n</pre></ul></ol>\n<table><tr><td><th><img alt='a' src='//b/c'></table>\n"
	"<script>a</script><p hidden>b<blockquote>&eacute;&#x1b;\xe9",
	"application/rss+xml\n<?xml version='1.0' encoding='utf-8'?><!DOCTYPE a [<!ENTITY b 'c'>]>\n<rss><channel><title>a & &b;</title>\n"
	"<item><guid>https://a/b</guid><pubDate>a</pubDate><description><![CDATA[<b>a</b>]]></description></item>\n</channel></rss>",
	"\n<feed xmlns='http://www.w3.org/2005/Atom'>\n<entry><link rel='alternate' href='../c'/><author><name>a</name></author>\n"
	"<content type='xhtml'><div><p>a</p></div></content></entry>\n</feed>",
	"text/html\n<a href='https://a;b'>c</a>",
	"text/html\n<header><a href=a>b</a></header><main><div class='share'>a</div>\n<p>One, two, three, and more than enough words for a paragraph.\n"
	"<table><tr><td colspan=2><p>a<td><s>1</s><sup>2</sup></table>&#146;&#55357;&#56832;</main>\n<footer>a</footer>",
	"\n{'version': 'https://jsonfeed.org/version/1.1', 'title': 'a', 'items': [\n{'id': 1, 'url': '/a', 'content_html': '<p>a', "
	"'authors': [{'name': 'a'}], 'tags': ['a'], 'attachments': [{'url': 'b', 'mime_type': 'a/b'}]}]}",
	"\n<rss xmlns:m='m'><channel xml:base='/c/'>\n<item><m:group><m:title>a</m:title><m:content url='a'><m:description>b</m:description></m:content></m:group>\n"
	"<content mode='base64'>YQ==</content><![CDATA[a]]><category term='a'/><enclosure url='a' type='a/b'/></item></channel></rss>",
	"text/calendar\nBEGIN:VCALENDAR\nMETHOD:REQUEST\nBEGIN:VEVENT\nSUMMARY:a\\, b\nDTSTART;TZID=Europe/Berlin:20270301T090000\n"
	"DTEND;VALUE=DATE:20270302\nRRULE:FREQ=WEEKLY\nATTENDEE;CN='a';PARTSTAT=ACCEPTED:mailto:a@b\nEND:VEVENT\nEND:VCALENDAR\n",
	"text/plain; charset=shift_jis\n\x82\xa0\r\n") };
/* clang-format on */

/* The input's lines are the members of a zip, by turns a name and its content. */
static void
check_office(GBytes *input)
{
	g_autofree char *text = input_text(input);
	g_auto(GStrv) lines = g_strsplit(text, "\n", 40);
	size_t room = 64 * KIB + 2 * strlen(text), size = 0;
	char *buffer = g_malloc(room);
	struct archive *zip = archive_write_new();
	archive_write_set_format_zip(zip);
	archive_write_set_bytes_in_last_block(zip, 1);
	archive_write_set_options(zip, "compression=store");
	archive_write_open_memory(zip, buffer, room, &size);
	for (char **line = lines; line[0] && line[1]; line += 2) {
		struct archive_entry *entry = archive_entry_new();
		archive_entry_set_pathname(entry, **line ? line[0] : "a");
		archive_entry_set_filetype(entry, AE_IFREG);
		if (archive_write_header(zip, entry) == ARCHIVE_OK)
			archive_write_data(zip, line[1], strlen(line[1]));
		archive_entry_free(entry);
	}
	archive_write_free(zip);

	g_autoptr(GBytes) bytes = g_bytes_new_take(buffer, size);
	g_autoptr(GError) err = NULL;
	g_autofree char *slides =
	    zip_check(bytes, MIB, &err) ? pptx_to_text(bytes, &err) : NULL;
	g_autofree char *margins = docx_margins_to_text(bytes);
	assert_either(slides, err);
	assert_text(slides ?: "");
	assert_text(margins);
	g_assert_cmpuint(strlen(slides ?: ""), <=, 10 * strlen(text));
}

/* clang-format off */
const Target office_target = { "office", check_office, SEEDS(
	"ppt/presentation.xml\n<p xmlns:r='r'><sldIdLst><sldId id='1' r:id='a'/><sldId r:id='b'/></sldIdLst></p>\n"
	"ppt/_rels/presentation.xml.rels\n<r><r Id='a' Target='s/1.xml'/></r>\n"
	"ppt/s/1.xml\n<s><p><t>a</t><br/><fld type='slidenum'/></p><tr><tc><p><t>b</t></p></tc><tc/></tr></s>\n"
	"ppt/s/_rels/1.xml.rels\n<r><r Type='/chart' Target='../c.xml'/></r>\n"
	"ppt/c.xml\n<c><numCache><pt><v>1</v></pt><pt><v>2</v></pt></numCache></c>",
	"word/document.xml\n<d><p><t>a</t><txbxContent><p><t>b</t><tab/></p></txbxContent><Fallback/></p></d>\n"
	"word/_rels/document.xml.rels\n<r><r Type='/header' Target='/word/h.xml'/></r>\n"
	"word/h.xml\n<h><p><t>c</t></p></h>") };
/* clang-format on */
