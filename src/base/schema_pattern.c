/* schema_pattern.c - a schema's patterns are ECMAScript's, and GRegex runs PCRE's. */
#include <string.h>

#include "base/schema_internal.h"

/* The steps that a pattern may take for each byte of a string, and for any string. */
#define STEPS_PER_BYTE 50
#define LEAST_STEPS 20000

/* Lengths are rounded up to this, so that one compiled pattern serves many strings. */
#define LENGTH_STEP 64

/* GRegex makes \d and \w match all of Unicode; in ECMAScript they are ASCII. */
static const struct {
	const char *ecma, *outside, *inside; /* a class; NULL is "as it is" */
} spellings[] = {
	{ "\\d", "[0-9]", "0-9" },
	{ "\\D", "[^0-9]", "\\x00-/:-\\x{10ffff}" },
	{ "\\w", "[0-9A-Za-z_]", "0-9A-Za-z_" },
	{ "\\W", "[^0-9A-Za-z_]", "\\x00-/:-@\\[-^`{-\\x{10ffff}" },
	{ "[^]", "(?s:.)", NULL },
	{ "\\p{Letter}", "\\p{L}", "\\p{L}" },
	{ "\\p{Uppercase_Letter}", "\\p{Lu}", "\\p{Lu}" },
	{ "\\p{Lowercase_Letter}", "\\p{Ll}", "\\p{Ll}" },
	{ "\\p{Number}", "\\p{N}", "\\p{N}" },
	{ "\\p{Decimal_Number}", "\\p{Nd}", "\\p{Nd}" },
	{ "\\p{digit}", "\\p{Nd}", "\\p{Nd}" },
	{ "\\p{Mark}", "\\p{M}", "\\p{M}" },
	{ "\\p{Punctuation}", "\\p{P}", "\\p{P}" },
	{ "\\p{Symbol}", "\\p{S}", "\\p{S}" },
	{ "\\u{", "\\x{", "\\x{" },
};

/* Translates \uXXXX, or a surrogate pair of them. Returns how much it has read. */
static size_t
append_code_point(GString *out, const char *p, const char *end)
{
	int unit = json_escaped_unit(p, end);
	if (unit < 0)
		return 0;
	int low = (unit & ~0x3ff) == 0xd800 ? json_escaped_unit(p + 6, end) : -1;
	bool pair = (low & ~0x3ff) == 0xdc00;
	if (pair)
		unit = 0x10000 + ((unit & 0x3ff) << 10) + (low & 0x3ff);
	else if ((unit & ~0x7ff) == 0xd800)
		unit = 0xd7ff; /* unassigned; PCRE refuses half a pair, and no text has
		                  one */
	g_string_append_printf(out, "\\x{%x}", (unsigned)unit);
	return pair ? 12 : 6;
}

static size_t
append_spelling(GString *out, const char *p, bool in_class)
{
	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
		const char *pcre = in_class ? spellings[i].inside : spellings[i].outside;
		if (!pcre ||
		    strncmp(p, spellings[i].ecma, strlen(spellings[i].ecma)) != 0)
			continue;
		g_string_append(out, pcre);
		size_t length = strlen(spellings[i].ecma);
		/* In [\w-.] the hyphen is itself. */
		if (in_class && length == 2 && p[length] == '-')
			g_string_append_c(out, '\\');
		return length;
	}
	return 0;
}

static void
append_translated(GString *out, const char *pattern)
{
	const char *end = pattern + strlen(pattern);
	bool in_class = false;
	for (const char *p = pattern; p < end;) {
		size_t length =
		    append_code_point(out, p, end) ?: append_spelling(out, p, in_class);
		if (!length) {
			length = *p == '\\' && p[1] ? 2 : 1;
			in_class = *p == '[' || (in_class && *p != ']');
			g_string_append_len(out, p, (gssize)length);
		}
		p += length;
	}
}

/*
 * PCRE counts its steps anew at each place where it starts, and not at all in a repeat
 * that it has optimized. So it starts once, and optimizes none.
 */
static const GRegex *
compile(Validation *validation, const char *pattern, size_t length)
{
	size_t rounded = (length + LENGTH_STEP - 1) / LENGTH_STEP * LENGTH_STEP;
	g_autoptr(GString) source = g_string_new(NULL);
	g_string_printf(source,
	    "(*LIMIT_MATCH=%zu)(*LIMIT_HEAP=65536)(*NO_AUTO_POSSESS)\\A(?s:.*?)(?:",
	    MIN(LEAST_STEPS + STEPS_PER_BYTE * rounded, G_MAXINT32));
	append_translated(source, pattern);
	g_string_append_c(source, ')');

	if (!validation->regexes)
		validation->regexes = g_hash_table_new_full(
		    g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_regex_unref);
	GRegex *regex = g_hash_table_lookup(validation->regexes, source->str);
	if (!regex && (regex = g_regex_new(source->str, G_REGEX_DOLLAR_ENDONLY, 0, NULL)))
		g_hash_table_insert(validation->regexes, g_strdup(source->str), regex);
	return regex;
}

bool
schema_matches(Validation *validation, const char *pattern, const char *text)
{
	const GRegex *regex = compile(validation, pattern, strlen(text));
	if (!regex)
		return validation_abort(validation,
		    "the schema's pattern %s is not a regular expression", pattern);
	g_autoptr(GError) problem = NULL;
	bool matches = g_regex_match_full(regex, text, -1, 0, 0, NULL, &problem);
	if (problem)
		return validation_abort(
		    validation, "the pattern %s takes too long on this text", pattern);
	return matches;
}
