#include "base/note.h"

#include <string.h>

#include "base/error.h"
#include "base/lines.h"
#include "base/text.h"

#define WORD G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-"
#define MAX_FRONT ((ptrdiff_t)256 * 1024)

/* The length of the key on a line of "key: value", or 0. */
static size_t
key_length(const char *line)
{
	size_t length = strspn(line, WORD);
	return line[length] == ':' && strchr(" \t\n", line[length + 1]) ? length : 0;
}

static bool
is_quoted(const char *value)
{
	g_autofree char *line = g_strconcat("key: ", value, NULL);
	g_autoptr(Yaml) yaml =
	    strchr("\"'", *value) ? yaml_parse(line, "", 1, NULL) : NULL;
	return yaml != NULL;
}

static bool
needs_quotes(const char *key, const char *value)
{
	if (!*value || strchr("#|>", *value))
		return false;
	if (text_is_among(key, "cron when"))
		return !is_quoted(value);
	if (strchr("\"'[{", *value))
		return false;
	const char *colon = strstr(value, ": "), *comment = strstr(value, " #");
	return strchr("*&!@%`", *value) || (colon && (!comment || colon < comment)) ||
	    (!comment && g_str_has_suffix(value, ":"));
}

static void
append_as_yaml(GString *out, const char *typed, const char *end)
{
	g_autofree char *line = yaml_plain_spaces(typed, end - typed);
	size_t length = key_length(line);
	g_autofree char *key = g_strndup(line, length);
	g_autofree char *value = length ? g_strstrip(g_strdup(line + length + 1)) : NULL;
	if (!value || !needs_quotes(key, value)) {
		g_string_append(out, line);
		return;
	}
	g_autoptr(json_t) string = json_string(value);
	note_append_field(out, key, string);
}

/* A note may also begin with a horizontal rule; only a key makes it front matter. */
static bool
is_front_matter(Fenced fenced)
{
	const char *line = fenced.first;
	if (!line)
		return fenced.end != NULL;
	size_t key = strcspn(line, ":\n"), word = strspn(line, WORD "\"'");
	return *line == '{' ||
	    (line[key] == ':' &&
	        (word + strspn(line + word, " \t") == key || (guchar)*line > 127));
}

Note *
note_parse(const char *text, const char *name, GError **err)
{
	const char *body = text;
	Fenced fenced = lines_fenced(text);
	int front_line = fenced.start ? text_line_number(text, fenced.start) : 1;
	g_autoptr(GString) front = g_string_new(NULL);
	if (is_front_matter(fenced)) {
		if (!fenced.end || fenced.end - fenced.start > MAX_FRONT) {
			fail(err, EX_DATAERR,
			    "%s:%d: the front matter has no closing --- within 256 KiB",
			    name, front_line - 1);
			return NULL;
		}
		for (const char *line = fenced.start; line != fenced.end;
		     line = lines_next(line))
			append_as_yaml(front, line, lines_next(line));
		body = lines_next(fenced.end);
	}
	body = lines_skip_blank(body);

	Yaml *yaml = yaml_parse(front->str, name, front_line, err);
	if (!yaml)
		return NULL;
	return g_memdup2(
	    &(Note){ yaml, g_strdup(body), text_line_number(text, body) }, sizeof(Note));
}

void
note_free(Note *note)
{
	yaml_destroy(note->front);
	g_free(note->body);
	g_free(note);
}

/* Whether every YAML reader takes this for the same string, in a list too. */
static bool
is_plain(const char *text)
{
	if (text_is_among(text, "true false null yes no on off y n"))
		return false;
	size_t length = strspn(text, WORD "./@+: ");
	bool number = !text[strspn(text, "0123456789+-._:eExXoO")];
	return g_ascii_isalnum(*text) && !text[length] && !number &&
	    !strchr(": ", text[length - 1]) && !strstr(text, ": ");
}

static void
append_value(GString *out, const json_t *value)
{
	if (json_is_array(value)) {
		g_string_append_c(out, '[');
		for (size_t i = 0; i < json_array_size(value); i++)
			append_value(g_string_append(out, i ? ", " : ""),
			    json_array_get(value, i));
		g_string_append_c(out, ']');
	} else if (json_is_string(value) && is_plain(json_string_value(value))) {
		g_string_append(out, json_string_value(value));
	} else {
		/* JSON is YAML, once what YAML forbids is escaped as well. */
		g_autofree char *json = json_to_text(value);
		for (const char *p = json; *p; p = g_utf8_next_char(p)) {
			gunichar c = g_utf8_get_char(p);
			if (c >= 0x7f &&
			    (!g_unichar_isprint(c) || c == 0x2028 || c == 0x2029))
				g_string_append_printf(
				    out, c > 0xffff ? "\\U%08x" : "\\u%04x", c);
			else
				g_string_append_unichar(out, c);
		}
	}
}

void
note_append_key(GString *out, const char *key)
{
	g_autoptr(json_t) name = json_string(key);
	append_value(out, name);
	g_string_append_c(out, ':');
}

void
note_append_field(GString *out, const char *key, const json_t *value)
{
	note_append_key(out, key);
	append_value(g_string_append_c(out, ' '), value);
	g_string_append_c(out, '\n');
}

char *
note_render(const json_t *fields, const char *body)
{
	GString *out = g_string_new("---\n");
	const char *key;
	json_t *value;
	json_object_foreach((json_t *)fields, key, value)
		note_append_field(out, key, value);
	g_string_append(g_string_append(out, "---\n"), body);
	if (*body && !g_str_has_suffix(body, "\n"))
		g_string_append_c(out, '\n');
	return g_string_free(out, FALSE);
}
