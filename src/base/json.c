#include "base/json.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"

json_t *
json_from_text(const char *text, size_t size, GError **err)
{
	json_error_t problem;
	json_t *value = json_loadb(text, size, JSON_DECODE_ANY, &problem);
	if (!value)
		fail(err, EX_DATAERR, "line %d: not valid JSON: %s", problem.line,
		    problem.text);
	return value;
}

static void *
parse_constant(void *text)
{
	return json_loads(text, 0, NULL);
}

json_t *
json_constant(GOnce *once, const char *text)
{
	return g_once(once, parse_constant, (char *)text);
}

#define ONE_LINE (JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

/* The end of the string, number or other character at which token points. */
static const char *
token_end(const char *token, const char *end)
{
	const char *p = token + 1;
	if (*token == '"') {
		while (p < end && *p != '"')
			p += *p == '\\' && p + 1 < end ? 2 : 1;
		return p + (p < end);
	}
	if (*token == '-' || g_ascii_isdigit(*token))
		while (p < end && *p && strchr(G_CSET_DIGITS ".eE+-", *p))
			p++;
	return p;
}

bool
json_fits(const char *text, size_t size)
{
	if (size <= JSON_MOST_VALUES)
		return true;
	size_t values = 0;
	for (const char *p = text, *end = text + size; p < end; p = token_end(p, end))
		if ((*p == ',' || *p == '[' || *p == '{') && ++values > JSON_MOST_VALUES)
			return false;
	return true;
}

/* What the escape \uXXXX at p stands for, or -1 if none is there. */
static int
escaped_unit(const char *p, const char *end)
{
	if (end - p < 6 || p[0] != '\\' || p[1] != 'u')
		return -1;
	int unit = 0;
	for (int i = 2; i < 6; i++) {
		if (!g_ascii_isxdigit(p[i]))
			return -1;
		unit = unit * 16 + g_ascii_xdigit_value(p[i]);
	}
	return unit;
}

static void
append_string(GString *out, const char *p, const char *end)
{
	for (gssize length; p < end; p += length) {
		int unit = escaped_unit(p, end);
		bool half = (unit & ~0x7ff) == 0xd800;
		bool pair = half && unit < 0xdc00 &&
		    (escaped_unit(p + 6, end) & ~0x3ff) == 0xdc00;
		length = pair ? 12 : unit >= 0 ? 6 : MIN(*p == '\\' ? 2 : 1, end - p);
		if (unit == 0 || (half && !pair))
			g_string_append(out, "\\ufffd");
		else
			g_string_append_len(out, p, length);
	}
}

static bool
is_huge_integer(const char *token, const char *end)
{
	if (end - token < (ptrdiff_t)strlen("9223372036854775808"))
		return false;
	g_autofree char *digits = g_strndup(token, end - token);
	char *rest = NULL;
	errno = 0;
	g_ascii_strtoll(digits, &rest, 10);
	return errno == ERANGE && !*rest;
}

json_t *
json_from_outside(const char *text, size_t size, GError **err)
{
	if (!json_fits(text, size)) {
		fail(err, EX_DATAERR, "more than %d JSON values", JSON_MOST_VALUES);
		return NULL;
	}
	json_t *value = json_from_text(text, size, NULL);
	if (value)
		return value;

	g_autoptr(GString) held = g_string_sized_new(size);
	for (const char *p = text, *next; p < text + size; p = next) {
		next = token_end(p, text + size);
		if (*p == '"')
			append_string(held, p, next);
		else if (is_huge_integer(p, next))
			g_string_append_printf(held, "\"%.*s\"", (int)(next - p), p);
		else
			g_string_append_len(held, p, next - p);
	}
	return json_from_text(held->str, held->len, err);
}

static int
append_chunk(const char *chunk, size_t size, void *out)
{
	g_string_append_len(out, chunk, (gssize)size);
	return 0;
}

void
json_append_text(GString *out, const json_t *value)
{
	json_dump_callback(value, append_chunk, out, ONE_LINE);
}

char *
json_to_text(const json_t *value)
{
	char *text = json_dumps(value, ONE_LINE);
	return text ? text : g_strdup("");
}

const char *
field_str(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

gint64
field_int(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

gint64
field_count(const json_t *object, const char *key)
{
	gint64 count = field_int(object, key);
	return CLAMP(count, 0, G_MAXINT32);
}

double
field_num(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

bool
field_bool(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);
	return json_is_true(value);
}

bool
field_is(const json_t *object, const char *key, const char *text)
{
	return g_strcmp0(field_str(object, key), text) == 0;
}

void
field_set_str(json_t *object, const char *key, const char *text)
{
	if (text)
		json_object_set_new(object, key, json_string(text));
}

bool
strings_have(const json_t *array, const char *text)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (g_strcmp0(json_string_value(json_array_get(array, i)), text) == 0)
			return true;
	return false;
}

void
strings_add(json_t *array, const char *text)
{
	if (!strings_have(array, text))
		json_array_append_new(array, json_string(text));
}

char *
strings_join(const json_t *array, const char *separator)
{
	GString *out = g_string_new(NULL);
	for (size_t i = 0; i < json_array_size(array); i++) {
		const json_t *item = json_array_get(array, i);
		g_string_append(out, i ? separator : "");
		if (json_is_string(item))
			g_string_append(out, json_string_value(item));
		else
			json_append_text(out, item);
	}
	return g_string_free(out, FALSE);
}

const char **
json_keys(json_t *object)
{
	const char **keys = g_new0(const char *, json_object_size(object) + 1);
	size_t count = 0;
	for (void *at = json_object_iter(object); at;
	     at = json_object_iter_next(object, at))
		keys[count++] = json_object_iter_key(at);
	return keys;
}
