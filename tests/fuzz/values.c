/*
 * values.c - schemas, the values that are checked against them, and charsets.
 */
#include <string.h>

#include "base/charset.h"
#include "base/number.h"
#include "base/schema.h"
#include "fuzz.h"

/* The input is [SCHEMA, VALUE]. */
static void
check_schema(GBytes *input)
{
	g_autofree char *text = input_text(input);
	g_autoptr(json_t) pair = json_from_outside(text, strlen(text), NULL);
	json_t *schema = json_array_get(pair, 0), *value = json_array_get(pair, 1);
	if (!value)
		return;
	g_autofree char *written = json_to_text(pair);
	g_autoptr(json_t) back = json_from_outside(written, strlen(written), NULL);
	g_assert_true(json_same(pair, back));
	g_assert_cmpuint(json_hash(pair), ==, json_hash(back));

	g_autoptr(GError) err = NULL;
	bool fits = schema_check(schema, value, "", &err);
	assert_either(fits, err);
	g_assert_true(fits == schema_check(schema, value, "", NULL));
	g_autoptr(json_t) coerced = schema_coerce(schema, value);
	g_assert_true(!fits || json_same(coerced, value));
	g_autofree char *unchecked = schema_unchecked(schema);
	assert_text(unchecked ?: "");
}

/* clang-format off */
const Target schema_target = { "schema", check_schema, SEEDS(
	"[{'properties': {'a': {'type': 'integer', 'multipleOf': 0.01, 'maximum': 18446744073709551615},\n"
	"'b': {'type': 'boolean'}}, 'patternProperties': {'^[\\\\w-]\\\\u00e9': true}, 'unevaluatedProperties': false},\n"
	"{'a': '5', 'b': null, 'cé': 1736000000.123456}]",
	"[{'$id': 'urn:a', '$dynamicAnchor': 'n', 'prefixItems': [{'$ref': '#/$defs/a'}], 'contains': {'const': 1.0},\n"
	"'items': {'$dynamicRef': '#n'}, 'uniqueItems': true, '$defs': {'a': {'if': {'minimum': 1}, 'then': false}}},\n"
	"[0, [1e2, 1], 1]]",
	"[{'minimum': 1000000000000000.5}, 922337203685477580.7]",
	"[{'anyOf': [{'type': 'array', 'items': {'type': 'number'}}, {'type': 'null'}], 'oneOf': [{}],\n"
	"'dependencies': {'a': ['b']}, 'propertyNames': {'maxLength': 1}},\n'[1, 2.0]']") };
/* clang-format on */

/* The input's first line is the label. */
static void
check_charset(GBytes *input)
{
	size_t size = 0;
	const char *start = g_bytes_get_data(input, &size);
	const char *newline = size ? memchr(start, '\n', size) : NULL;
	if (!newline)
		return;
	g_autofree char *type = g_strndup(start, newline - start),
	                *label = charset_of_type(type);
	g_auto(Decoded) decoded =
	    charset_decode(newline + 1, start + size - newline - 1, label);
	assert_text(decoded.text);
	assert_text(decoded.remark ?: "");

	/* Whatever the label, a BOM decides, and UTF-16 gives the text back. */
	g_autofree char *marked = g_strconcat("\xef\xbb\xbf", decoded.text, NULL);
	glong units = 0;
	g_autofree gunichar2 *wide = g_utf8_to_utf16(marked, -1, NULL, &units, NULL);
	g_auto(Decoded) again = charset_decode(wide, units * sizeof *wide, label);
	g_assert_cmpstr(again.text, ==, decoded.text);
	g_assert_null(again.remark);
}

const Target charset_target = { "charset", check_charset,
	SEEDS("charset=gb2312\n\xcd\xf5\x86\xb4\r\n", "charset=Shift_JIS\n\x87\x40\x82",
	    "charset=iso-2022-jp\n\x1b$B$\"\x1b(B", "charset=utf-16\na\xd8",
	    "charset=windows-1258\na\xec", "charset=none\n\xef\xbb\xbf\xff",
	    "\n\xff\xfe\x41\x41") };
