#include "history/entry.h"

#include <string.h>

#include "base/file.h"
#include "base/keys.h"
#include "base/text.h"

#define SUBJECT_LIMIT 72
#define BODY_LIMIT (16 * KIB)
#define TRAILER_LIMIT 1000

Change *
change_new(const char *path, GBytes *before, GBytes *after, bool blind)
{
	Change *change = g_new(Change, 1);
	*change = (Change){ g_strdup(path), before && !blind ? g_bytes_ref(before) : NULL,
		after ? g_bytes_ref(after) : NULL, blind };
	return change;
}

void
change_free(Change *change)
{
	g_free(change->path);
	g_bytes_unref(change->before);
	g_bytes_unref(change->after);
	g_free(change);
}

/* Text stays text, so that `forget` finds it; other bytes become ["BASE64"]. */
static json_t *
bytes_to_json(GBytes *bytes)
{
	if (!bytes)
		return NULL;
	size_t size = 0;
	const char *data = g_bytes_get_data(bytes, &size) ?: "";
	if (g_utf8_validate_len(data, size, NULL))
		return json_stringn_nocheck(data, size);
	g_autofree char *encoded = g_base64_encode((const guchar *)data, size);
	return json_pack("[s]", encoded);
}

static GBytes *
bytes_from_json(const json_t *json)
{
	if (!json_is_array(json))
		return json ? bytes_take_text(g_strdup(json_string_value(json))) : NULL;
	size_t size = 0;
	guchar *data = g_base64_decode(json_string_value(json_array_get(json, 0)), &size);
	return g_bytes_new_take(data, size);
}

json_t *
change_to_json(const Change *change)
{
	/* A file's name need not be UTF-8. */
	g_autofree char *path = g_uri_escape_string(change->path, "/", FALSE);
	return json_pack("{ss so* so* sb}", "path", path, "before",
	    bytes_to_json(change->before), "after", bytes_to_json(change->after), "blind",
	    change->blind);
}

Change *
change_from_json(const json_t *json)
{
	Change *change = g_new(Change, 1);
	*change = (Change){ g_uri_unescape_string(field_str(json, "path"), NULL),
		bytes_from_json(json_object_get(json, "before")),
		bytes_from_json(json_object_get(json, "after")),
		field_bool(json, "blind") };
	return change;
}

/* Keys are redacted first, since half of one would no longer be found. */
static char *
safe_line(const char *text, size_t max)
{
	g_autofree char *redacted = keys_redact(text);
	return text_line(redacted, max);
}

/* The body is indented, since a trailer starts in the first column. */
static void
append_body(GString *message, const char *body)
{
	g_autofree char *redacted = keys_redact(body);
	g_autofree char *clipped = text_clip(redacted, BODY_LIMIT, NULL);
	g_autofree char *plain = text_plain(clipped);
	g_auto(GStrv) lines = g_strsplit(g_strstrip(plain), "\n", -1);
	g_string_append_c(message, '\n');
	for (char **line = lines; *line; line++)
		g_string_append_printf(message, "%s%s\n", **line ? "  " : "", *line);
}

static void
append_trailer(GString *message, const char *key, const json_t *value)
{
	for (size_t i = 0; i < json_array_size(value); i++)
		append_trailer(message, key, json_array_get(value, i));
	if (!json_is_string(value))
		return;
	g_autofree char *line = safe_line(json_string_value(value), TRAILER_LIMIT);
	g_string_append(g_string_append(message, key), ": ");
	g_string_append_c(g_string_append(message, line), '\n');
}

char *
entry_message(const char *subject, const char *body, json_t *trailers)
{
	g_autofree char *line = safe_line(subject, SUBJECT_LIMIT);
	GString *message = g_string_sized_new(255);
	g_string_append_c(g_string_append(message, *line ? line : "Run"), '\n');
	if (!text_is_blank(body))
		append_body(message, body);
	if (json_object_size(trailers))
		g_string_append_c(message, '\n');

	const char *key;
	json_t *value;
	json_object_foreach(trailers, key, value)
		append_trailer(message, key, value);
	return g_string_free(message, FALSE);
}

char *
entry_date(Time time, GTimeZone *zone)
{
	gint64 seconds = time / G_USEC_PER_SEC;
	int minutes = (int)zone_offset(zone, seconds) / 60;
	return g_strdup_printf("%" G_GINT64_FORMAT " %c%02d%02d", seconds,
	    minutes < 0 ? '-' : '+', ABS(minutes) / 60, ABS(minutes) % 60);
}
