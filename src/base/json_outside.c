/* json_outside.c - JSON from other programs: bounded, and made fit for jansson. */
#include "base/json.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"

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

	g_autoptr(GString) repaired = g_string_sized_new(size);
	for (const char *p = text, *next; p < text + size; p = next) {
		next = token_end(p, text + size);
		if (*p == '"')
			append_string(repaired, p, next);
		else if (is_huge_integer(p, next))
			g_string_append_printf(repaired, "\"%.*s\"", (int)(next - p), p);
		else
			g_string_append_len(repaired, p, next - p);
	}
	return json_from_text(repaired->str, repaired->len, err);
}
