#include "base/lines.h"

#include <string.h>

#include <glib.h>

const char *
lines_next(const char *line)
{
	line += strcspn(line, "\r\n");
	line += *line == '\r';
	return line + (*line == '\n');
}

const char *
lines_skip_bom(const char *text)
{
	return g_str_has_prefix(text, BOM) ? text + strlen(BOM) : text;
}

char *
lines_match_ends(const char *text, const char *addition)
{
	GString *out = g_string_new(addition);
	g_string_replace(out, "\r\n", "\n", 0);
	if (g_str_has_prefix(text + strcspn(text, "\r\n"), "\r\n"))
		g_string_replace(out, "\n", "\r\n", 0);
	return g_string_free(out, FALSE);
}

static const char *
skip_spaces(const char *text)
{
	return text + strspn(text, " \t");
}

bool
lines_is_blank(const char *line)
{
	return strchr("\r\n", *skip_spaces(line));
}

const char *
lines_skip_blank(const char *line)
{
	while (*line && lines_is_blank(line))
		line = lines_next(line);
	return line;
}

static bool
is_fence(const char *line)
{
	return g_str_has_prefix(line, "---") && lines_is_blank(line + 3);
}

Fenced
lines_fenced(const char *text)
{
	const char *line = lines_skip_blank(lines_skip_bom(text));
	if (!is_fence(line))
		return (Fenced){ 0 };
	Fenced fenced = { .start = lines_next(line) };
	for (line = fenced.start; *line && !is_fence(line); line = lines_next(line))
		if (!fenced.first && !lines_is_blank(line) && *skip_spaces(line) != '#')
			fenced.first = skip_spaces(line);
	fenced.end = *line ? line : NULL;
	return fenced;
}
