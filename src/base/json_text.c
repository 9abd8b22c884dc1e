/* json_text.c - JSON to and from text, where jansson alone would change or refuse it. */
#include "base/json.h"

#include <string.h>

#include "base/error.h"
#include "base/number.h"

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

int
json_escaped_unit(const char *p, const char *end)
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
		int unit = json_escaped_unit(p, end);
		bool half = (unit & ~0x7ff) == 0xd800;
		bool pair = half && unit < 0xdc00 &&
		    (json_escaped_unit(p + 6, end) & ~0x3ff) == 0xdc00;
		length = pair ? 12 : unit >= 0 ? 6 : MIN(*p == '\\' ? 2 : 1, end - p);
		if (unit == 0 || (half && !pair))
			g_string_append(out, "\\ufffd");
		else
			g_string_append_len(out, p, length);
	}
}

/* Whether a token is a number with more digits, or a wider range, than jansson keeps. */
static bool
may_lose_digits(const char *token, const char *end)
{
	bool number = *token == '-' || g_ascii_isdigit(*token);
	return number &&
	    (end - token > 15 || memchr(token, 'e', end - token) ||
	        memchr(token, 'E', end - token));
}

/* What cannot be held becomes a string or, if it must be exact, an error. */
static bool
append_number(GString *out, const char *token, const char *end, bool exact, GError **err)
{
	g_autofree char *text = g_strndup(token, end - token);
	g_autoptr(json_t) number = number_from_text(text);
	if (number)
		json_append_text(out, number);
	else if (!exact)
		g_string_append_printf(out, "\"%s\"", text);
	return number || !exact ||
	    fail(err, EX_DATAERR,
	        "the number %.40s does not fit in 64 bits; give it as a string", text);
}

static bool
has_long_number(const char *text, size_t size)
{
	for (const char *p = text, *next; p < text + size; p = next)
		if (may_lose_digits(p, next = token_end(p, text + size)))
			return true;
	return false;
}

static json_t *
parse_repaired(const char *text, size_t size, bool exact, GError **err)
{
	if (!json_fits(text, size)) {
		fail(err, EX_DATAERR, "more than %d JSON values", JSON_MOST_VALUES);
		return NULL;
	}
	json_t *value =
	    has_long_number(text, size) ? NULL : json_from_text(text, size, NULL);
	if (value)
		return value;

	g_autoptr(GString) repaired = g_string_sized_new(size);
	for (const char *p = text, *next; p < text + size; p = next) {
		next = token_end(p, text + size);
		if (*p == '"' && !exact)
			append_string(repaired, p, next);
		else if (!may_lose_digits(p, next))
			g_string_append_len(repaired, p, next - p);
		else if (!append_number(repaired, p, next, exact, err))
			return NULL;
	}
	return json_from_text(repaired->str, repaired->len, err);
}

json_t *
json_from_outside(const char *text, size_t size, GError **err)
{
	return parse_repaired(text, size, false, err);
}

json_t *
json_from_exact(const char *text, size_t size, GError **err)
{
	return parse_repaired(text, size, true, err);
}

static bool
has_real(const json_t *value)
{
	for (size_t i = 0; i < json_array_size(value); i++)
		if (has_real(json_array_get(value, i)))
			return true;
	const char *key;
	json_t *member;
	json_object_foreach((json_t *)value, key, member)
		if (has_real(member))
			return true;
	return json_is_real(value);
}

static int
append_chunk(const char *chunk, size_t size, void *out)
{
	g_string_append_len(out, chunk, (gssize)size);
	return 0;
}

/* jansson gives all reals the same number of digits: too few for some, or too many. */
void
json_append_with(GString *out, const json_t *value, size_t flags)
{
	g_autoptr(GString) full = has_real(value) ? g_string_new(NULL) : NULL;
	json_dump_callback(value, append_chunk, full ?: out, flags | JSON_ENCODE_ANY);
	if (!full)
		return;
	const char *end = full->str + full->len;
	for (const char *p = full->str, *next; p < end; p = next) {
		next = token_end(p, end);
		bool real = (*p == '-' || g_ascii_isdigit(*p)) &&
		    p + strspn(p, "-" G_CSET_DIGITS) < next;
		g_autofree char *shortest =
		    real ? real_to_text(g_ascii_strtod(p, NULL)) : NULL;
		g_string_append_len(out, shortest ?: p, shortest ? -1 : next - p);
	}
}
