#include "approvals/arguments.h"

#include <string.h>

#include "base/note.h"
#include "base/text.h"

void
append_prefixed(GString *out, const char *prefix, const char *text)
{
	bool blank = text_is_blank(prefix);
	while (*text) {
		const char *end = strchrnul(text, '\n');
		if (end > text || !blank)
			g_string_append_len(
			    g_string_append(out, prefix), text, end - text);
		g_string_append_c(out, '\n');
		text = *end ? end + 1 : end;
	}
}

/* Whether text reads better as a literal block, and is the same when read back. */
static bool
suits_block(const char *text)
{
	if (!text || !strpbrk(text, "\n\"\\") || g_ascii_isspace(*text) ||
	    g_str_has_suffix(text, "\n\n"))
		return false;
	for (const char *p = text; *p; p = g_utf8_next_char(p)) {
		gunichar c = g_utf8_get_char(p);
		if (c != '\n' && c != '\t' &&
		    (!g_unichar_isprint(c) || c == 0x2028 || c == 0x2029))
			return false;
	}
	return true;
}

static void
append_argument(GString *out, const char *key, const json_t *value)
{
	const char *text = json_string_value(value);
	if (suits_block(text)) {
		note_append_key(out, key);
		g_string_append(out, g_str_has_suffix(text, "\n") ? " |\n" : " |-\n");
		append_prefixed(out, "  ", text);
	} else if (json_object_size(value)) {
		g_autofree char *inner = arguments_format(value);
		note_append_key(out, key);
		append_prefixed(g_string_append_c(out, '\n'), "  ", inner);
	} else {
		note_append_field(out, key, value);
	}
}

char *
arguments_format(const json_t *args)
{
	GString *out = g_string_new(json_object_size(args) ? "" : "{}\n");
	const char *key;
	json_t *value;
	json_object_foreach((json_t *)args, key, value)
		append_argument(out, key, value);
	return g_string_free(out, FALSE);
}

static void
append_unmatched(GString *out, const char *sign, const json_t *these, const json_t *those)
{
	const char *key;
	json_t *value;
	json_object_foreach((json_t *)these, key, value) {
		if (json_equal(value, json_object_get(those, key)))
			continue;
		g_autoptr(GString) argument = g_string_new(NULL);
		append_argument(argument, key, value);
		append_prefixed(out, sign, argument->str);
	}
}

char *
arguments_diff(const json_t *before, const json_t *after)
{
	GString *out = g_string_new(NULL);
	append_unmatched(out, "- ", before, after);
	append_unmatched(out, "+ ", after, before);
	return g_string_free(out, FALSE);
}
