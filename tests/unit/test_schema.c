#include "unit.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/schema.h"
#include "base/yaml.h"

/* Whether a value fits a schema. Both are written with ' for ". */
static bool
fits(const char *schema_text, const char *value_text, GError **err)
{
	g_autofree char *spelt = g_strdelimit(g_strdup(schema_text), "'", '"');
	g_autofree char *listed = g_strconcat("[", value_text, "]", NULL);
	g_autoptr(json_t) schema = json_from_outside(spelt, strlen(spelt), NULL);
	g_autoptr(json_t) value = given_json(listed);
	assert_non_null(schema);
	return schema_check(schema, json_array_get(value, 0), "", err);
}

TEST(schema_checks_every_keyword_that_asserts)
{
	/* A schema, a value that fits, one that does not, and what is said of that. */
	static const char *const cases[][4] = {
		{ "{'uniqueItems': true}", "[1, true, '1']", "[{'a': 1}, {'a': 1.0}]",
		    "must not repeat" },
		{ "{'multipleOf': 5}", "10.0", "7", "multiple of 5" },
		{ "{'multipleOf': 0.01}", "19.99", "19.991", "multiple of 0.01" },
		{ "{'if': {'minimum': 100}, 'then': {'maximum': 500}, 'else': {'const': 1}}",
		    "1.0", "999", "at most 500" },
		{ "{'maximum': 9007199254740992}", "9007199254740992", "9007199254740993",
		    "at most 9007199254740992" },
		{ "{'maximum': 18446744073709551615}", "9223372036854775807", "1e20",
		    "at most 18446744073709551615" },
		{ "{'minimum': 1234567.5}", "1234568", "1", "at least 1234567.5" },
		{ "{'minimum': 1, 'exclusiveMinimum': true}", "2", "1", "more than 1" },
		{ "{'enum': [1, [2]]}", "[2.0]", "true", "one of" },
		{ "{'type': 'string', 'nullable': true}", "null", "1", "type string" },
		{ "{'pattern': '^[\\\\u00e0-\\\\u00ff\\\\ud83d\\\\ude00]$'}", "'😀'",
		    "'u'", "must match" },
		{ "{'pattern': '^[\\\\w-.]\\\\d$'}", "'-1'", "'a٣'", "must match" },
		{ "{'prefixItems': [{'type': 'string'}], 'items': false}", "['a']",
		    "['a', 1]", "1: is not allowed" },
		{ "{'items': [{}], 'additionalItems': false}", "[1]", "[1, 2]",
		    "is not allowed" },
		{ "{'contains': {'const': 1}, 'maxContains': 1}", "[1, 2]", "[1, 1]",
		    "at most 1 items" },
		{ "{'patternProperties': {'^x': {}}, 'additionalProperties': false}",
		    "{'x1': 1}", "{'y': 1}", "y: unknown key" },
		{ "{'propertyNames': {'maxLength': 1}}", "{'a': 1}", "{'ab': 1}",
		    "the key 'ab'" },
		{ "{'maxProperties': 1}", "{}", "{'a': 1, 'b': 1}", "at most 1 keys" },
		{ "{'dependentRequired': {'a': ['b']}}", "{'b': 1}", "{'a': 1}",
		    "'b' is required with 'a'" },
		{ "{'dependencies': {'a': {'required': ['b']}}}", "{}", "{'a': 1}",
		    "'b' is required" },
		{ "{'anyOf': [{'properties': {'a': {'const': 1}}}, {}], 'unevaluatedProperties': false}",
		    "{'a': 1}", "{'a': 2}", "a: unknown key" },
		{ "{'allOf': [{'prefixItems': [{}]}], 'unevaluatedItems': false}", "[1]",
		    "[1, 2]", "is not allowed" },
		{ "{'oneOf': [{'minimum': 1}, {'maximum': 1}]}", "2", "1", "only one" },
		{ "{'$defs': {'a/b': {'const': 1}}, '$ref': '#/$defs/a~1b'}", "1", "2",
		    "must be 1" },
		{ "{'$id': 'urn:a', '$defs': {'a': {'$anchor': 'n', 'const': 1}}, '$ref': 'urn:a#n'}",
		    "1", "2", "must be 1" },
		{ "{'$ref': 'list', '$defs': {'own': {'$dynamicAnchor': 'item', 'const': 1}, 'list': {'$id': 'list',"
		  "'items': {'$dynamicRef': '#item'}, '$defs': {'any': {'$dynamicAnchor': 'item'}}}}}",
		    "[1]", "[2]", "must be 1" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) err = NULL;
		if (!fits(cases[i][0], cases[i][1], NULL) ||
		    fits(cases[i][0], cases[i][2], &err))
			fail_msg("%s", cases[i][0]);
		assert_contains(err ? err->message : "", cases[i][3]);
	}
}

TEST(schema_that_cannot_be_followed_to_its_end_passes_nothing)
{
	assert_false(fits("{'not': {'$ref': '#/not'}}", "1", NULL));
	assert_false(fits("{'not': {'pattern': '('}}", "'a'", NULL));
}

TEST(schema_takes_arguments_as_they_were_meant)
{
	/* The schema of the member a, what the model wrote, and what the tool gets. */
	static const char *const cases[][3] = {
		{ "{'type': 'boolean'}", "'True'", "{'a':true}" },
		{ "{'type': 'number'}", "'5'", "{'a':5}" },
		{ "{'type': 'number', 'maximum': 1}", "'2.50'", "{'a':2.5}" },
		{ "{'type': 'integer'}", "5.0", "{'a':5}" },
		{ "{'type': 'integer'}", "'12345678901234567891'",
		    "{'a':'12345678901234567891'}" },
		{ "{'type': 'integer'}", "'1,000'", "{'a':'1,000'}" },
		{ "{'type': 'string'}", "90210", "{'a':90210}" },
		{ "{'type': 'string'}", "1.10", "{'a':1.1}" },
		{ "{'type': 'string'}", "null", "{}" },
		{ "{'type': ['string', 'null']}", "null", "{'a':null}" },
		{ "{'type': ['string', 'number']}", "'5'", "{'a':'5'}" },
		{ "{'anyOf': [{'type': 'integer'}, {'type': 'null'}]}", "'5'",
		    "{'a':5}" },
		{ "{'anyOf': [{'type': 'integer'}, {'type': 'string'}]}", "'5'",
		    "{'a':'5'}" },
		{ "{'items': {'type': 'integer'}, 'type': 'array'}", "'[1, 2.0]'",
		    "{'a':[1,2]}" },
		{ "{'$ref': '#'}", "{'a': {'b': null}}", "{'a':{'a':{'b':null}}}" },
		{ "{'properties': {'b': {'type': 'string'}}, 'required': ['b']}",
		    "{'b': null}", "{'a':{'b':null}}" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *text = g_strdup_printf(
		    "[{'properties': {'a': %s}}, {'a': %s}]", cases[i][0], cases[i][1]);
		g_autoptr(json_t) pair = given_json(text);
		g_autoptr(json_t) coerced =
		    schema_coerce(json_array_get(pair, 0), json_array_get(pair, 1));
		g_autofree char *got = g_strdelimit(json_to_text(coerced), "\"", '\'');
		assert_string_equal(got, cases[i][2]);
	}
}

TEST(schema_names_what_it_does_not_check)
{
	static const char *const cases[][2] = {
		{ "{'properties': {'a': {'$ref': 'https://example.com/a'}}}",
		    "properties.a.$ref leads to nothing" },
		{ "{'items': {'maxlength': 3}}", "did you mean maxLength?" },
		{ "{'properties': {'a': {'required': true}}}",
		    "required must be a list" },
		{ "{'maximum': '5 kg'}", "maximum must be a number" },
		{ "{'anyOf': [{'pattern': '('}]}",
		    "anyOf.0.pattern is no regular expression" },
		{ "{'max': 3}", "max is no keyword" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(json_t) schema = given_json(cases[i][0]);
		g_autofree char *words = schema_unchecked(schema);
		assert_contains(words, cases[i][1]);
	}
	g_autoptr(json_t) sound = given_json(
	    "{'title': 'a', 'deprecated': true, 'readOnly': true, 'x-order': 1, 'default': {'max': 1},"
	    "'properties': {'max': {'format': 'uri', '$comment': '', 'examples': []}}}");
	assert_null(schema_unchecked(sound));
}

TEST(number_is_the_same_in_json_and_yaml_however_it_is_spelt)
{
	static const char *const cases[][2] = {
		{ "1736000000.123456", "1736000000.123456" },
		{ "0.1", "0.1" },
		{ "0.30000000000000004", "0.30000000000000004" },
		{ "1E2", "100.0" },
		{ "1e-7", "1e-7" },
		{ "9007199254740993.0", "9007199254740993" },
		{ "100000000000000000000", "1e20" },
		{ "12345678901234567891", "\"12345678901234567891\"" },
		{ "1e999", "\"1e999\"" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		const char *typed = cases[i][0];
		g_autoptr(json_t) json = json_from_outside(typed, strlen(typed), NULL);
		g_autoptr(json_t) exact = json_from_exact(typed, strlen(typed), NULL);
		g_autoptr(json_t) yaml = yaml_scalar(typed);
		g_autofree char *text = json_to_text(json);
		assert_string_equal(text, cases[i][1]);
		assert_true(json_equal(json, yaml));
		assert_true(json_is_string(json) ? !exact : json_equal(json, exact));
	}
}

TEST(number_of_any_bits_reads_back_as_it_was)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(1);
	for (int i = 0; i < 20000; i++) {
		guint64 bits = (guint64)g_rand_int(dice) << 32 | g_rand_int(dice);
		double real = 0;
		memcpy(&real, &bits, sizeof real);
		if (!isfinite(real))
			continue;
		g_autoptr(json_t) value = json_pack("[f s]", real, "0.10000000000000001");
		g_autofree char *text = json_to_text(value);
		g_autoptr(json_t) back = json_from_text(text, strlen(text), NULL);
		assert_true(json_equal(value, back));
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(schema_checks_every_keyword_that_asserts),
		cmocka_unit_test(
		    schema_that_cannot_be_followed_to_its_end_passes_nothing),
		cmocka_unit_test(schema_takes_arguments_as_they_were_meant),
		cmocka_unit_test(schema_names_what_it_does_not_check),
		cmocka_unit_test(number_is_the_same_in_json_and_yaml_however_it_is_spelt),
		cmocka_unit_test(number_of_any_bits_reads_back_as_it_was),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
