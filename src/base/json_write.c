/*
 * json_write.c - JSON as compact text.
 *
 * Every row, record and request is written here. It gives the bytes that
 * json_append_with() does, at less cost: jansson looks for cycles as it writes,
 * and decodes each string.
 */
#include "base/json.h"

#include <string.h>

#include "base/number.h"

static void
append_escape(GString *out, guchar c)
{
	static const char plain[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
	const char *known = memchr(plain, c, sizeof plain - 1);
	if (known)
		g_string_append_c(g_string_append_c(out, '\\'), letters[known - plain]);
	else
		g_string_append_printf(out, "\\u%04X", c);
}

static void
append_quoted(GString *out, const char *text, size_t size)
{
	g_string_append_c(out, '"');
	const char *copied = text, *end = text + size;
	for (const char *p = text; p < end; p++) {
		if ((guchar)*p >= ' ' && *p != '"' && *p != '\\')
			continue;
		append_escape(g_string_append_len(out, copied, p - copied), *p);
		copied = p + 1;
	}
	g_string_append_c(g_string_append_len(out, copied, end - copied), '"');
}

static void
append_integer(GString *out, json_int_t number)
{
	char digits[24], *end = digits + sizeof digits, *first = end;
	guint64 rest = number < 0 ? -(guint64)number : (guint64)number;
	do
		*--first = (char)('0' + rest % 10);
	while (rest /= 10);
	if (number < 0)
		*--first = '-';
	g_string_append_len(out, first, end - first);
}

static void
append_object(GString *out, json_t *object)
{
	char before = '{';
	for (void *at = json_object_iter(object); at;
	     at = json_object_iter_next(object, at)) {
		const char *key = json_object_iter_key(at);
		append_quoted(g_string_append_c(out, before), key, strlen(key));
		json_append_text(g_string_append_c(out, ':'), json_object_iter_value(at));
		before = ',';
	}
	g_string_append(out, before == '{' ? "{}" : "}");
}

static void
append_array(GString *out, const json_t *array)
{
	g_string_append_c(out, '[');
	for (size_t i = 0; i < json_array_size(array); i++)
		json_append_text(
		    i ? g_string_append_c(out, ',') : out, json_array_get(array, i));
	g_string_append_c(out, ']');
}

void
json_append_text(GString *out, const json_t *value)
{
	g_autofree char *real =
	    json_is_real(value) ? real_to_text(json_real_value(value)) : NULL;
	if (json_is_string(value))
		append_quoted(out, json_string_value(value), json_string_length(value));
	else if (json_is_integer(value))
		append_integer(out, json_integer_value(value));
	else if (json_is_object(value))
		append_object(out, (json_t *)value);
	else if (json_is_array(value))
		append_array(out, value);
	else if (real)
		g_string_append(out, real);
	else if (value)
		g_string_append(out,
		    json_is_null(value)       ? "null"
		        : json_is_true(value) ? "true"
		                              : "false");
}

char *
json_to_text(const json_t *value)
{
	GString *out = g_string_sized_new(255);
	json_append_text(out, value);
	return g_string_free(out, FALSE);
}
