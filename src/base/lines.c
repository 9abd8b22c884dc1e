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
