#include "web/payload.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

/* A longer value stands as its digest: cut short, two could become one. */
#define LONGEST_VALUE 300

bool
payload_check_template(const char *template, GError **err)
{
	return g_regex_match_simple("\\A([^{}]|\\{[^{}]+\\})*\\z", template, 0, 0) ||
	    fail(err, EX_CONFIG,
	        "its braces do not pair up; write it as in \"pr-{pull_request.number}\"");
}

const json_t *
payload_follow(const json_t *value, const char *path)
{
	g_auto(GStrv) steps = g_strsplit(path, ".", -1);
	for (char **step = steps; *step; step++) {
		guint64 index = 0;
		bool listed = json_is_array(value) &&
		    g_ascii_string_to_unsigned(*step, 10, 0, G_MAXINT, &index, NULL);
		value =
		    listed ? json_array_get(value, index) : json_object_get(value, *step);
	}
	return value;
}

static char *
look_up(const char *path, const json_t *payload, const Incoming *incoming)
{
	const char *header = g_str_has_prefix(path, "header.")
	    ? incoming_header(incoming, path + strlen("header."))
	    : NULL;
	if (header)
		return g_strdup(header);
	const json_t *value = payload_follow(payload, path);
	if (json_is_number(value) || json_is_boolean(value))
		return json_to_text(value);
	return text_is_blank(json_string_value(value))
	    ? NULL
	    : g_strdup(json_string_value(value));
}

static char *
first_of(const char *choices, const json_t *payload, const Incoming *incoming)
{
	g_auto(GStrv) paths = g_strsplit(choices, "|", -1);
	for (char **path = paths; *path; path++) {
		g_autofree char *value = look_up(g_strstrip(*path), payload, incoming);
		if (value)
			return strlen(value) > LONGEST_VALUE
			    ? text_digest(value, strlen(value))
			    : text_line(value, 6 * LONGEST_VALUE);
	}
	return NULL;
}

char *
payload_fill(const char *template, const json_t *payload, const Incoming *incoming)
{
	g_autoptr(GString) out = g_string_new(NULL);
	g_auto(GStrv) pieces = g_strsplit_set(template, "{}", -1);
	for (size_t i = 0; pieces[i]; i++) {
		g_autofree char *piece =
		    i % 2 ? first_of(pieces[i], payload, incoming) : g_strdup(pieces[i]);
		if (!piece)
			return NULL;
		g_string_append(out, piece);
	}
	return g_string_free(g_steal_pointer(&out), FALSE);
}
