#include "unit.h"

#include <string.h>

#include "base/file.h"
#include "extract/gmime.h"
#include "extract/mime.h"

static void
assert_page(const char *type, const char *body, const char *expected)
{
	g_autoptr(GBytes) bytes = bytes_take_text(g_strdup(body));
	Reading reading = {
		.type = type, .name = "", .url = "https://a.example/dir/page"
	};
	g_autofree char *text = document_to_text(bytes, &reading, NULL);
	assert_string_equal(text, expected);
}

TEST(page_keeps_structure_and_links_but_no_script)
{
	assert_page("text/html",
	    "<title>T &amp; t</title><style>p{}</style><nav><a href=/>Home</a></nav><h2>Hi</h2>"
	    "<p>A <b>bold</b>\n <a href='x y?a=1&amp;b'>link</a>.<script>if (a<b) f('</p>')</script>"
	    "<a href=#top>Up</a><span hidden>no</span><ul><li>one<li>two<ol><li>x<li>y</ol></ul>"
	    "<table><tr><th>a<th>b<tr><td><td>2</table><pre>1\n  2</pre>",
	    "# T & t\n\n## Hi\n\nA bold link <https://a.example/dir/x%20y?a=1&b>.Up\n\n"
	    "- one\n- two\n  1. x\n  2. y\n\na | b\n | 2\n\n1\n  2\n\nHome <https://a.example/>");
}

TEST(page_resolves_links_against_its_base)
{
	assert_page("text/html",
	    "<base href=//b.example/d/><a href=e>E</a> <a href=javascript:f()>F</a>",
	    "E <https://b.example/d/e> F");
}

TEST(page_is_read_in_its_charset)
{
	assert_page("text/html", "<p>café", "café");
	assert_page("text/html", "\xef\xbb\xbf<p>café\r\n", "café");
	assert_page("TEXT/HTML; Charset=\"windows-1252\"", "<p>caf\xe9 \x80", "café €");
	assert_page("text/html", "<meta charset=gbk><p>\xd6\xd0\xce\xc4", "中文");
	assert_page("text/html; charset=gbk", "<meta charset=latin1><p>\xd6\xd0", "中");
	assert_page("text/plain; charset=iso-8859-1", "a <b> \xe9\r\n", "a <b> é\n");
	assert_page("text/plain; charset=unheard-of", "café", "café");
	assert_page("text/html", "", "");
}

TEST(page_is_whole_under_a_label_that_understates_it)
{
	assert_page("text/html; charset=gb2312", "\xcd\xf5\x86\xb4 \xc4\xe3\xba\xc3",
	    "王喆 你好");
	assert_page("text/html; charset=Shift_JIS", "\x87\x40\x82\xa0", "①あ");
	assert_page("text/html; charset=euc-kr", "\x8c\x63", "똠");
	assert_page("text/html",
	    "<!-- <meta charset=koi8-r> --><meta charset=us-ascii>\x80&#146;", "€’");
	assert_page("text/html; charset=latin1", "\xef\xbb\xbf€", "€");
	assert_page("text/plain; charset=gbk", "a\n\xff b",
	    "[This was not GB18030: bad bytes were replaced, from line 2 on.]\na\n\xef\xbf\xbd b");
}

TEST(page_starts_with_its_article_and_leaves_nothing_out)
{
	g_autofree char *words = g_strnfill(300, 'a');
	g_autofree char *html = g_strdup_printf(
	    "<div class=site-menu>Menu</div><div class=comments><p>%1$s %1$s comment</div>"
	    "<div><p>%1$s one<div class=share>Share</div><p>%1$s two</div><footer>Foot</footer>",
	    words);
	g_autofree char *expected = g_strdup_printf(
	    "%1$s one\n\n%1$s two\n\nMenu\n\n%1$s %1$s comment\n\nShare\n\nFoot", words);
	assert_page("text/html", html, expected);
}

TEST(page_keeps_what_changes_the_meaning_of_a_number)
{
	assert_page("text/html",
	    "<p>10<sup>3</sup> for <del>9</del> 5<ol start=7><li>a</ol>"
	    "<table><tr><td colspan=2><p>b<td><p>c<p>d</table>",
	    "10^3 for ~~9~~ 5\n\n7. a\n\nb |  | c d");
}

TEST(feed_keeps_media_tags_and_both_texts)
{
	const char *expected =
	    "# Show\n\n## One\n<https://a.example/1>\nTags: a, b\n"
	    "Attachment: <https://a.example/1.mp3> (audio/mpeg)\nShort.\nAll of it.";
	assert_page("text/xml",
	    "<rss xmlns:m='m'><channel><title>Show</title><item><m:title>Other</m:title><title>One</title>"
	    "<guid>https://a.example/1</guid><category>a</category><category>b</category>"
	    "<enclosure url='/1.mp3' type='audio/mpeg'/><content:encoded>&lt;p>All of it.</content:encoded>"
	    "<m:group><m:description>Short.</m:description></m:group></item></channel></rss>",
	    expected);
	assert_page("application/json",
	    "{\"version\": \"https://jsonfeed.org/version/1.1\", \"title\": \"Show\", \"items\": [{"
	    "\"title\": \"One\", \"url\": \"/1\", \"tags\": [\"a\", \"b\"], \"summary\": \"Short.\","
	    "\"content_html\": \"<p>All of it.\", \"attachments\": [{\"url\": \"/1.mp3\","
	    "\"mime_type\": \"audio/mpeg\"}]}]}",
	    expected);
}

TEST(feed_that_is_long_lists_its_entries_before_their_texts)
{
	g_autofree char *words = g_strnfill(9000, 'a');
	g_autofree char *feed = g_strdup_printf(
	    "<feed><entry><title>One</title><content>%s end</content></entry>"
	    "<entry><title>Two</title></entry></feed>",
	    words);
	g_autofree char *expected = g_strdup_printf(
	    "# (no title)\n\n## One\n%1$.399s…\n\n## Two\n\n# The entries in full\n\n## One\n%1$s end",
	    words);
	assert_page("", feed, expected);
}

TEST(feed_that_is_cut_short_says_so)
{
	assert_page("", "<rss><channel><title>News</title><item><title>On",
	    "[This feed is malformed, so parts of it may be missing.]\n# News\n\n## On");
}

TEST(calendar_names_the_last_day_of_an_event_and_its_cancellation)
{
	assert_page("text/calendar",
	    "BEGIN:VCALENDAR\nMETHOD:CANCEL\nBEGIN:VEVENT\nSUMMARY:Fair\nDTSTART;VALUE=DATE:20270227\n"
	    "DTEND;VALUE=DATE:20270301\nLOCATION:\nRRULE:FREQ=YEARLY\nORGANIZER;CN=Ed:mailto:ed@a.example\n"
	    "END:VEVENT\nBEGIN:VTODO\nSUMMARY:Pay\nDUE;TZID=America/New_York:20270701T090000\nEND:VTODO\nEND:VCALENDAR\n",
	    "# Cancellation\n\n## Fair\nStarts: 2027-02-27 (all day)\nEnds: 2027-02-28 (all day)\n"
	    "Repeats: FREQ=YEARLY\nOrganizer: Ed <ed@a.example>\n\n"
	    "## To do: Pay\nDue: 2027-07-01 09:00 America/New_York (2027-07-01 13:00 UTC)");
}

TEST(page_may_nest_without_limit)
{
	g_autoptr(GString) html = g_string_new(NULL);
	for (int i = 0; i < 5000; i++)
		g_string_append(html, "<div>");
	assert_page("text/html", g_string_append(html, "deep")->str, "deep");
}

TEST(feed_gives_each_entry_in_every_format)
{
	const char *expected =
	    "# News\n\n## One\n<https://a.example/1>\nDate: today\nBy: Ed\n"
	    "See this <https://a.example/2>";
	assert_page("application/rss+xml",
	    "\n<?xml version='1.0'?><rss><channel><title>News</title><item><title>One</title>"
	    "<link>https://a.example/1</link><pubDate>today</pubDate><author>Ed</author>"
	    "<description><![CDATA[See <a href='/2'>this</a>]]></description></item></channel></rss>",
	    expected);
	assert_page("text/html",
	    "<feed xmlns='http://www.w3.org/2005/Atom'><title>News</title><entry><title>One</title>"
	    "<link rel='edit' href='/e'/><link href='/1'/><updated>today</updated>"
	    "<author><name>Ed</name></author><content type='xhtml'><div>See <a href='2'>this</a>"
	    "</div></content></entry></feed>",
	    expected);
	assert_page("",
	    "<r:RDF xmlns:r='r:' xmlns:dc='dc:'><channel><title>News</title></channel><item>"
	    "<title>One</title><link>/1</link><dc:date>today</dc:date><dc:creator>Ed</dc:creator>"
	    "<description>See &lt;a href='/2'&gt;this&lt;/a&gt;</description></item></r:RDF>",
	    expected);
}

TEST(feed_survives_bare_ampersands_and_html_entities)
{
	assert_page("text/xml",
	    "<?xml version='1.0' encoding='latin1'?><rss><channel><title>R & D, caf&eacute; \xe9"
	    "</title><link>https://a.example/?a=1&b=2&amp;c=3</link></channel></rss>",
	    "# R & D, café é\n<https://a.example/?a=1&b=2&c=3>");
}

TEST(feed_expands_no_entity_of_its_own)
{
	g_autoptr(Scratch) scratch = scratch_new();
	given_file(scratch, "private", "hidden");
	g_autofree char *feed = g_strdup_printf(
	    "<!DOCTYPE rss [<!ENTITY a SYSTEM 'file://%s/private'><!ENTITY b 'bb'>]>"
	    "<rss><channel><title>&a; &b;</title></channel></rss>",
	    scratch->path);
	assert_page("text/xml", feed, "# &a; &b;");
}

static json_t *
read_mail(const char *text, GByteArray *files)
{
	g_autoptr(GBytes) bytes = bytes_take_text(g_strdup(text));
	g_autoptr(GByteArray) unused = g_byte_array_new();
	return mime_read(bytes, &(Reading){ 0 }, files ?: unused, NULL);
}

TEST(mail_is_decoded_and_its_attachments_set_apart)
{
	g_autoptr(GByteArray) files = g_byte_array_new();
	g_autoptr(json_t) mail = read_mail(
	    "From: =?utf-8?q?Zo=C3=AB?= <z@a.example>\r\nSubject: =?gbk?b?1tDOxA==?=\r\n"
	    "Message-ID: <3@a>\r\nReferences: <1@a>\r\n <2@a>\r\n"
	    "Content-Type: multipart/mixed; boundary=m\r\n\r\n"
	    "--m\r\nContent-Type: multipart/alternative; boundary=a\r\n\r\n"
	    "--a\r\n\r\nSee the HTML.\r\n"
	    "--a\r\nContent-Type: text/html; charset=iso-8859-1\r\n"
	    "Content-Transfer-Encoding: quoted-printable\r\n\r\n<p>caf=E9\r\n--a--\r\n"
	    "--m\r\nContent-Disposition: attachment; filename*=utf-8''%C3%A9.txt\r\n"
	    "Content-Transfer-Encoding: base64\r\n\r\naGk=\r\n--m--\r\n",
	    files);
	g_autoptr(json_t) expected = given_json(
	    "{'text': 'From: Zoë <z@a.example>\\nSubject: 中文\\nMessage-ID: <3@a>\\n\\ncafé"
	    "\\n\\n==> é.txt <==\\nhi',"
	    "'id': '3@a', 'references': ['1@a', '2@a'], 'sender': 'z@a.example',"
	    "'origin': 'person', 'attachments': [{'name': 'é.txt', 'size': 2}]}");
	if (!json_equal(mail, expected))
		fail_msg("%s", json_to_text(mail));
	assert_memory_equal(files->data, "hi", 2);
}

TEST(mail_labels_are_read_as_mail_readers_read_them)
{
	static const char *const cases[][3] = {
		{ "iso-8859-1", "\x80", "€" },
		{ "us-ascii", "Grüße", "Grüße" },
		{ "gb2312", "\x86\xb4", "喆" },
		{ "shift_jis", "\x87\x40", "①" },
		{ "euc-jp", "\xad\xa1", "①" },
		{ "iso-2022-jp", "\x1b$B-!$\"\x1b(B", "①あ" },
		{ "ks_c_5601-1987", "\x8c\x63", "똠" },
		{ "big5", "\xa4\xa4\xf9\xd6\xa3\xe1", "中碁€" },
		{ "iso-8859-8-i", "\xe0", "א" },
		{ "tis-620", "\xa1\x80", "ก€" },
		{ "koi8-r", "\xe4\xc1", "Да" },
		{ "utf-7", "Gr+APwA3w-e", "Grüße" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *word =
		    g_base64_encode((const guchar *)cases[i][1], strlen(cases[i][1]));
		g_autofree char *text = g_strdup_printf(
		    "Subject: =?%1$s?b?%2$s?=\nContent-Type: text/plain; charset=%1$s\n\n%3$s\n",
		    cases[i][0], word, cases[i][1]);
		g_autofree char *expected =
		    g_strdup_printf("Subject: %1$s\n\n%1$s", cases[i][2]);
		g_autoptr(json_t) mail = read_mail(text, NULL);
		assert_string_equal(field_str(mail, "text"), expected);
	}
	g_autoptr(json_t) split = read_mail(
	    "Subject: =?utf-8?q?a_=C3?=\n =?UTF-8?B?qQ?= =?latin1?q?=80?= b =?utf-8?q?=ff?=\n\n",
	    NULL);
	assert_string_equal(field_str(split, "text"),
	    "Subject: a é€ b \xef\xbf\xbd [bad bytes were replaced]");
}

TEST(mail_header_cannot_become_two)
{
	g_autoptr(json_t) mail =
	    read_mail("Subject: =?utf-8?q?a=0AFrom:_boss?=\n\nx", NULL);
	assert_string_equal(field_str(mail, "text"), "Subject: a From: boss\n\nx");
}

TEST(mail_from_a_machine_is_known_as_such)
{
	static const char *const cases[][2] = {
		{ "Auto-Submitted: No", "person" },
		{ "auto-submitted: Auto-Replied (vacation)", "responder" },
		{ "X-Autoreply: yes", "responder" },
		{ "Auto-Submitted: auto-generated", "program" },
		{ "Precedence: bulk", "program" },
		{ "List-Id: <l.a.example>", "program" },
		{ "Return-Path: <>", "program" },
		{ "X-Failed-Recipients: b@a.example", "bounce" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *text =
		    g_strconcat(cases[i][0], "\nFrom: a@a.example\n\nx", NULL);
		g_autoptr(json_t) mail = read_mail(text, NULL);
		assert_string_equal(field_str(mail, "origin"), cases[i][1]);
	}
}

TEST(mail_bounce_names_the_message_and_the_address_that_failed)
{
	g_autoptr(json_t) mail = read_mail(
	    "From: MAILER-DAEMON@a.example\nContent-Type: multipart/report; boundary=b\n\n"
	    "--b\nContent-Type: message/delivery-status\n\nReporting-MTA: dns; a.example\n\n"
	    "Final-Recipient: rfc822; gone@b.example\nStatus: 5.1.1\n"
	    "--b\nContent-Type: text/rfc822-headers\n\nMessage-ID: <sent@a>\n--b--\n",
	    NULL);
	assert_string_equal(field_str(mail, "sender"), "rfc822; gone@b.example");
	assert_true(strings_have(json_object_get(mail, "references"), "sent@a"));
	assert_contains(field_str(mail, "text"), "Status: 5.1.1");
}

TEST(mail_is_read_as_it_was_saved)
{
	static const char *const starts[] = { "\xef\xbb\xbf", "\r\n\r\n",
		"From a@a.example Sun Jan  3 01:00:00 2027\n" };
	for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
		g_autofree char *text =
		    g_strconcat(starts[i], "Subject: café\n\nthé\n", NULL);
		g_autoptr(json_t) mail = read_mail(text, NULL);
		assert_non_null(mail);
		assert_string_equal(field_str(mail, "text"), "Subject: café\n\nthé");
	}
	assert_null(read_mail("", NULL));
	assert_null(read_mail("Just some words.\n", NULL));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(page_keeps_structure_and_links_but_no_script),
		cmocka_unit_test(page_resolves_links_against_its_base),
		cmocka_unit_test(page_is_read_in_its_charset),
		cmocka_unit_test(page_is_whole_under_a_label_that_understates_it),
		cmocka_unit_test(page_starts_with_its_article_and_leaves_nothing_out),
		cmocka_unit_test(page_keeps_what_changes_the_meaning_of_a_number),
		cmocka_unit_test(feed_keeps_media_tags_and_both_texts),
		cmocka_unit_test(feed_that_is_long_lists_its_entries_before_their_texts),
		cmocka_unit_test(feed_that_is_cut_short_says_so),
		cmocka_unit_test(
		    calendar_names_the_last_day_of_an_event_and_its_cancellation),
		cmocka_unit_test(mail_labels_are_read_as_mail_readers_read_them),
		cmocka_unit_test(page_may_nest_without_limit),
		cmocka_unit_test(feed_gives_each_entry_in_every_format),
		cmocka_unit_test(feed_survives_bare_ampersands_and_html_entities),
		cmocka_unit_test(feed_expands_no_entity_of_its_own),
		cmocka_unit_test(mail_is_decoded_and_its_attachments_set_apart),
		cmocka_unit_test(mail_header_cannot_become_two),
		cmocka_unit_test(mail_from_a_machine_is_known_as_such),
		cmocka_unit_test(
		    mail_bounce_names_the_message_and_the_address_that_failed),
		cmocka_unit_test(mail_is_read_as_it_was_saved),
	};
	g_mime_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
