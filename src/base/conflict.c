#include "base/conflict.h"

#include <string.h>

#include "base/lines.h"
#include "base/text.h"

#define OPENS "<<<<<<<"
#define CLOSES ">>>>>>>"

/* A line of = alone is no sign: it also underlines a heading. */
static bool
is_marker(const char *line, const char *marker)
{
	return g_str_has_prefix(line, marker) && strchr(" \r\n", line[strlen(marker)]);
}

int
conflict_find(const char *text)
{
	for (const char *line = text; *line; line = lines_next(line))
		if (is_marker(line, OPENS) || is_marker(line, CLOSES))
			return text_line_number(text, line);
	return 0;
}

char *
conflict_strip(const char *text)
{
	GString *out = g_string_new(NULL);
	bool within = false;
	for (const char *line = text; *line; line = lines_next(line)) {
		bool closes = is_marker(line, CLOSES);
		within = (within || is_marker(line, OPENS)) && !closes;
		if (!within && !closes)
			g_string_append_len(out, line, lines_next(line) - line);
	}
	return g_string_free(out, FALSE);
}
