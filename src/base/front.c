#include "base/front.h"

#include <string.h>

#include "base/lines.h"
#include "base/note.h"
#include "base/text.h"

typedef struct {
	const char *start, *end;
} LineRange;

/*
 * The lines between the fences, or two NULLs. The first key is checked less strictly than
 * note_parse() does, so that an odd key there does not hide the trust stamp.
 */
static LineRange
front_matter(const char *text)
{
	Fenced fenced = lines_fenced(text);
	bool keyed = !fenced.first || fenced.first[strcspn(fenced.first, ":\r\n")] == ':';
	return fenced.end && keyed ? (LineRange){ fenced.start, fenced.end }
	                           : (LineRange){ 0 };
}

/* What follows the colon, if the line sets key: "Valid from:" sets valid_from. */
static const char *
after_key(const char *line, const char *key)
{
	line += *line == '"' || *line == '\'';
	for (; *key; key++, line++)
		if (g_ascii_tolower(*line) != *key &&
		    !(*key == '_' && (*line == '-' || *line == ' ')))
			return NULL;
	line += strspn(line, "\"' \t");
	return *line == ':' ? line + 1 : NULL;
}

/* The first field in lines that sets key, with the lines that continue it. */
static LineRange
find_field(LineRange lines, const char *key)
{
	const char *start = lines.start;
	while (start != lines.end && !after_key(start, key))
		start = lines_next(start);
	const char *end = start;
	for (const char *line = start; line != lines.end; line = lines_next(line)) {
		if (lines_is_blank(line))
			continue;
		if (line != start && !strchr(" \t-", *line))
			break;
		end = lines_next(line);
	}
	return (LineRange){ start, end };
}

char *
front_lines(const char *text, const char *key)
{
	GString *out = g_string_new(NULL);
	for (LineRange rest = front_matter(text); rest.start != rest.end;) {
		LineRange field = find_field(rest, key);
		g_string_append_len(out, field.start, field.end - field.start);
		rest.start = field.end;
	}
	return g_string_free(out, FALSE);
}

const char *
front_body(const char *text)
{
	LineRange front = front_matter(text);
	return front.end ? lines_next(front.end) : lines_skip_bom(text);
}

static char *
with_new_front_matter(const char *text, const char *lines)
{
	g_autofree char *fenced = g_strconcat("---\n", lines, "---\n", NULL);
	g_autofree char *front = lines_match_ends(text, *lines ? fenced : "");
	const char *body = lines_skip_bom(text);
	return g_strconcat(body == text ? "" : BOM, front, body, NULL);
}

char *
front_with_lines(const char *text, const char *key, const char *lines)
{
	LineRange rest = front_matter(text);
	if (!rest.start)
		return with_new_front_matter(text, lines);

	g_autofree char *fitted = lines_match_ends(text, lines);
	GString *out = g_string_new_len(text, rest.start - text);
	do {
		LineRange field = find_field(rest, key);
		g_string_append_len(out, rest.start, field.start - rest.start);
		g_string_append(out, fitted);
		*fitted = '\0';
		rest.start = field.end;
	} while (rest.start != rest.end);
	return g_string_free(g_string_append(out, rest.end), FALSE);
}

char *
front_value(const char *text, const char *key, size_t max)
{
	LineRange field = find_field(front_matter(text), key);
	if (field.start == field.end)
		return NULL;
	const char *start = after_key(field.start, key);
	g_autofree char *typed = text_decode(start, field.end - start, NULL);
	g_autofree char *alone = g_strconcat("---\nvalue: ", typed, "---\n", NULL);
	g_autoptr(Note) note = note_parse(alone, "", NULL);
	const char *value = note ? field_str(note->front->root, "value") : NULL;
	if (!value)
		value = typed;
	return text_is_blank(value) ? NULL : text_line(value, max);
}
