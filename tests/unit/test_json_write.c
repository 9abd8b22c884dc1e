#include <string.h>

#include "base/json.h"
#include "unit.h"

static void
assert_written_as_by_jansson(const json_t *value)
{
	g_autoptr(GString) expected = g_string_new(NULL);
	json_append_with(expected, value, JSON_COMPACT);
	g_autofree char *text = json_to_text(value);
	assert_string_equal(text, expected->str);
}

TEST(json_of_every_type_is_written_as_by_jansson)
{
	static const char *const texts[] = {
		"null", "true", "false", "0", "-1", "9223372036854775807",
		"-9223372036854775808", "0.1", "-2.0", "1e300", "1736000000.123456",
		"\"\"", "[]", "{}", "[[],{},[null]]",
		"{\"b\":1,\"a\":{\"\\n\\\"\":[1.5,\"\\u00e9/\\ud83d\\ude00\"]},\"\":{}}"
	};
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		g_autoptr(json_t) value =
		    json_from_text(texts[i], strlen(texts[i]), NULL);
		assert_non_null(value);
		assert_written_as_by_jansson(value);
	}
}

TEST(json_escapes_each_character_as_jansson_does)
{
	for (int c = 0; c < 0x80; c++) {
		g_autoptr(json_t) value =
		    json_stringn((char[]){ 'a', (char)c, (char)c, 'z' }, 4);
		assert_written_as_by_jansson(value);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(json_of_every_type_is_written_as_by_jansson),
		cmocka_unit_test(json_escapes_each_character_as_jansson_does),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
