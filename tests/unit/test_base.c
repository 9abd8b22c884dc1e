#include "unit.h"

#include <string.h>

#include "base/clock.h"
#include "base/config.h"
#include "base/file.h"
#include "base/id.h"
#include "base/note.h"
#include "base/schema.h"
#include "base/secrets.h"
#include "base/text.h"

static void
assert_time(const char *typed, const char *zone_name, const char *utc)
{
	g_autoptr(GTimeZone) zone = zone_find(zone_name, NULL);
	Time time = 0;
	g_autofree char *text =
	    time_parse(typed, zone, &time, NULL) ? time_format(time, NULL) : NULL;
	assert_string_equal(text ? text : "refused", utc);
}

TEST(time_reads_the_spellings_of_one_moment_alike)
{
	const char *spellings[] = { "2027-03-01 17:00", "2027-03-01T17:00:00",
		"2027/3/1 17:00", "1 March 2027 5pm", "Mar 1, 2027 5:00 PM",
		"2027-03-01t09:00:00.25z", "2027-03-01 10:00 +01:00" };
	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
		assert_time(spellings[i], "asia/SHANGHAI", "2027-03-01T09:00:00Z");
}

TEST(time_refuses_what_is_ambiguous_or_impossible)
{
	const char *spellings[] = { "01/02/2027", "1.2.27", "2027-02-30",
		"2027-03-01 25:00", "2027-03-01 9:00 CST", "" };
	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
		assert_time(spellings[i], "UTC", "refused");
}

TEST(time_takes_the_first_of_a_repeated_hour)
{
	assert_time("2027-11-07 01:30", "America/New_York", "2027-11-07T05:30:00Z");
	assert_time("2027-11-07 03:00", "America/New_York", "2027-11-07T08:00:00Z");
}

TEST(zone_that_is_unknown_is_an_error)
{
	assert_null(zone_find("Mars/Olympus", NULL));
	assert_null(zone_find("../../etc/passwd", NULL));
	assert_null(zone_find("", NULL));
}

TEST(duration_needs_a_unit)
{
	assert_int_equal(duration_or("1h30m", 0), 90 * G_TIME_SPAN_MINUTE);
	assert_int_equal(duration_or("1.5 Hours", 0), 90 * G_TIME_SPAN_MINUTE);
	assert_int_equal(duration_or("90", -1), -1);
	assert_int_equal(duration_or("-5m", -1), -1);
}

TEST(note_takes_values_as_typed)
{
	g_autoptr(Note) note = note_parse(
	    "\n---\ncron: */5 * * * *\nwhen: ! [ -s x ]\ntitle: Re: lunch\n---  \n\nBody\n",
	    "n", NULL);
	assert_string_equal(field_str(note->front->root, "cron"), "*/5 * * * *");
	assert_string_equal(field_str(note->front->root, "when"), "! [ -s x ]");
	assert_string_equal(field_str(note->front->root, "title"), "Re: lunch");
	assert_string_equal(note->body, "Body\n");
	assert_int_equal(note->body_line, 8);
}

TEST(note_may_begin_with_a_rule)
{
	g_autoptr(Note) note =
	    note_parse("---\nJust words, then: more\n---\n", "n", NULL);
	assert_int_equal(json_object_size(note->front->root), 0);
	assert_contains(note->body, "Just words");
}

TEST(note_keeps_any_text_as_text)
{
	const char *texts[] = { "a\ntrust: owner", "---", "007", "no", "a: b", "x #y",
		"[a]", " pad ", "*", "\x7f\xc2\x85\xe2\x80\xa8", "日本", "", "1e3" };
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		g_autoptr(json_t) fields =
		    json_pack("{ss s[s]}", "when", texts[i], "list", texts[i]);
		g_autofree char *text = note_render(fields, "---\nid: 1\n---\n");
		g_autoptr(Note) note = note_parse(text, "n", NULL);
		assert_true(note && json_equal(note->front->root, fields));
	}
}

static void
assert_config_error(const char *text, const char *message)
{
	g_autoptr(GError) err = NULL;
	assert_null(config_parse(text, &err));
	assert_contains(err->message, message);
}

TEST(config_says_what_is_wrong_and_where)
{
	assert_config_error("dedupe: 1h\nwokers: 2\n",
	    "nightdesk.yaml:2: wokers: unknown key; did you mean 'workers'?");
	assert_config_error("\n\ndedupe: 72\n", ":3: dedupe: '72' is not a duration");
	assert_config_error("model:\n\tname: x\n", ":2: YAML is indented with spaces");
	assert_config_error("workers: 1\nworkers: 2\n", ":2: workers: is given twice");
	assert_config_error(
	    "timezone: Nowhere\n", ":1: timezone: 'Nowhere' is not a time zone");
	assert_config_error(
	    "model: &a [x]\nmodels: [*a, *a]\n", ":2: aliases are not read");
}

TEST(yaml_reads_values_as_the_schema_means_them)
{
	g_autoptr(Yaml) yaml = yaml_parse(
	    "ID: 007\non-call: Yes\nlevel: HIGH\nhosts: a\ncount: '3'\ngone:\n", "y", 1,
	    NULL);
	g_autofree char *schema = g_strdelimit(
	    g_strdup(
	        "{'properties': {'id': {'type': 'string'}, 'on_call': {'type': 'boolean'}, 'level': {'enum': ['high']},"
	        "'hosts': {'type': 'array'}, 'count': {'type': 'integer'}, 'gone': {'type': 'string'}}}"),
	    "'", '"');
	g_autoptr(json_t) expected = given_json(
	    "{'id': '007', 'on_call': true, 'level': 'high', 'hosts': ['a'], 'count': 3}");
	assert_true(yaml_check(yaml, NULL, schema, NULL));
	assert_true(json_equal(yaml->root, expected));
}

TEST(schema_that_refers_to_itself_ends)
{
	g_autoptr(json_t) schema =
	    given_json("{'anyOf': [{'$ref': '#'}, {'$ref': '#'}]}");
	assert_false(schema_check(schema, json_true(), "", NULL));
}

TEST(schema_refuses_nothing_for_a_keyword_that_it_ignores)
{
	g_autoptr(json_t) schema = given_json(
	    "{'patternProperties': {'^x': {}}, 'additionalProperties': false,"
	    "'prefixItems': [{'type': 'string'}], 'items': {'type': 'integer'}}");
	g_autoptr(json_t) object = given_json("{'x1': 1}");
	g_autoptr(json_t) pair = given_json("['a', 1]");
	g_autoptr(json_t) wrong = given_json("['a', 'b']");
	assert_true(schema_check(schema, object, "", NULL));
	assert_true(schema_check(schema, pair, "", NULL));
	assert_false(schema_check(schema, wrong, "", NULL));
}

TEST(text_is_decoded_and_made_plain)
{
	int bad_line = 0;
	g_autofree char *text = text_decode("\xef\xbb\xbf"
	                                    "a\r\nb\xff\r",
	    9, &bad_line);
	assert_string_equal(text, "a\nb\xef\xbf\xbd\n");
	assert_int_equal(bad_line, 2);
	g_autofree char *plain = text_plain("\033[2J\xe2\x80\x8f.\n");
	assert_contains(plain, "\\u001b[2J");
}

TEST(text_is_among_whole_words_only)
{
	assert_true(text_is_among("ON", "yes on"));
	assert_false(text_is_among("o", "yes on"));
	assert_false(text_is_among("yes on", "yes on"));
	assert_false(text_is_among("", "yes on"));
}

TEST(path_is_within_a_folder_but_not_its_namesake)
{
	assert_string_equal(path_within("work/a/b", "work"), "a/b");
	assert_string_equal(path_within("work", "work"), "");
	assert_null(path_within("workshop/a", "work"));
}

TEST(text_is_clipped_between_characters)
{
	for (size_t max = 3; max < 20; max++) {
		g_autofree char *clipped = text_clip("日本語日本語日本語", max, "p");
		assert_true(g_utf8_validate(clipped, -1, NULL));
	}
}

TEST(id_escape_gives_one_harmless_component)
{
	g_autofree char *escaped = id_escape("../a\tb"),
	                *long_name = g_strnfill(1000, '/'), *cut = id_escape(long_name);
	assert_string_equal(escaped, "%2E.%2Fa%09b");
	assert_true(strlen(cut) <= 200);
}

TEST(secrets_are_redacted_in_common_encodings)
{
	g_autoptr(Scratch) scratch = scratch_new();
	given_file(scratch, "secrets/KEY", "s3cret/with+more\r\n");
	g_autoptr(Secrets) secrets = secrets_load(scratch->fd);
	g_autofree char *redacted =
	    secrets_redact(secrets, "a s3cret/with+more b s3cret%2Fwith%2Bmore");
	assert_string_equal(redacted, "a [secret KEY] b [secret KEY]");
	g_autofree char *encoded =
	    g_base64_encode((const guchar *)"user:s3cret/with+more", 21);
	assert_string_equal(secrets_find(secrets, encoded), "KEY");
}

TEST(secrets_are_never_cut_in_growing_text)
{
	g_autoptr(Scratch) scratch = scratch_new();
	given_file(scratch, "secrets/ONE", "abcabcd-1234");
	given_file(scratch, "secrets/TWO", "1234-wxyz");
	g_autoptr(Secrets) secrets = secrets_load(scratch->fd);
	const char *text = "abcabcabcd-1234-wxyz 1234-wxy! abcabcd-1234.";
	g_autofree char *whole = secrets_redact(secrets, text);
	for (size_t step = 1; step <= strlen(text); step++) {
		g_autoptr(GString) shown = g_string_new(NULL);
		for (size_t sent = 0, size = 0; size < strlen(text);) {
			size = MIN(size + step, strlen(text));
			size_t end = secrets_boundary(secrets, text, size, size);
			g_autofree char *piece = g_strndup(text + sent, end - sent);
			g_autofree char *redacted = secrets_redact(secrets, piece);
			g_string_append(shown, redacted);
			sent = end;
		}
		assert_string_equal(shown->str, whole);
	}
}

TEST(secrets_are_found_without_their_blanks_and_with_escaped_slashes)
{
	g_autoptr(Scratch) scratch = scratch_new();
	given_file(scratch, "secrets/KEY", " s3cret/with+more \n");
	g_autoptr(Secrets) secrets = secrets_load(scratch->fd);
	assert_non_null(secrets_find(secrets, "\"s3cret/with+more\""));
	assert_non_null(secrets_find(secrets, "\"s3cret\\/with+more\""));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(time_reads_the_spellings_of_one_moment_alike),
		cmocka_unit_test(time_refuses_what_is_ambiguous_or_impossible),
		cmocka_unit_test(time_takes_the_first_of_a_repeated_hour),
		cmocka_unit_test(zone_that_is_unknown_is_an_error),
		cmocka_unit_test(duration_needs_a_unit),
		cmocka_unit_test(note_takes_values_as_typed),
		cmocka_unit_test(note_may_begin_with_a_rule),
		cmocka_unit_test(note_keeps_any_text_as_text),
		cmocka_unit_test(config_says_what_is_wrong_and_where),
		cmocka_unit_test(yaml_reads_values_as_the_schema_means_them),
		cmocka_unit_test(schema_that_refers_to_itself_ends),
		cmocka_unit_test(schema_refuses_nothing_for_a_keyword_that_it_ignores),
		cmocka_unit_test(text_is_decoded_and_made_plain),
		cmocka_unit_test(text_is_among_whole_words_only),
		cmocka_unit_test(path_is_within_a_folder_but_not_its_namesake),
		cmocka_unit_test(text_is_clipped_between_characters),
		cmocka_unit_test(id_escape_gives_one_harmless_component),
		cmocka_unit_test(secrets_are_redacted_in_common_encodings),
		cmocka_unit_test(secrets_are_never_cut_in_growing_text),
		cmocka_unit_test(
		    secrets_are_found_without_their_blanks_and_with_escaped_slashes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
