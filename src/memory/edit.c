#include "memory/edit.h"

#include <string.h>

#include "base/error.h"
#include "base/front.h"
#include "base/lines.h"
#include "base/text.h"

static gint64
count_lines(const char *text)
{
	gint64 count = 0;
	for (; *text; text = lines_next(text))
		count++;
	return count;
}

static const char *
skip_lines(const char *text, gint64 count)
{
	for (; count > 0 && *text; count--)
		text = lines_next(text);
	return text;
}

char *
edit_number(const char *text, gint64 first, gint64 last, size_t max, GError **err)
{
	gint64 count = count_lines(text);
	first = MAX(first, 1);
	if (first > MAX(count, 1) || (last >= 0 && last < first)) {
		fail(err, EX_DATAERR,
		    "view_range must be [first, last] within the file's %" G_GINT64_FORMAT
		    " lines.",
		    count);
		return NULL;
	}
	last = last < 0 ? count : MIN(last, count);

	GString *out = g_string_new(NULL);
	const char *line = skip_lines(text, first - 1);
	for (gint64 number = first; number <= last; number++) {
		size_t length = strcspn(line, "\n");
		if (number > first && out->len + length > max) {
			g_string_append_printf(out,
			    "[Read on with view_range [%" G_GINT64_FORMAT
			    ", %" G_GINT64_FORMAT "].]\n",
			    number, last);
			break;
		}
		g_autofree char *whole = g_strndup(line, length);
		g_autofree char *shown = text_clip(whole, max, NULL);
		g_string_append_printf(out, "%6" G_GINT64_FORMAT "\t%s\n", number, shown);
		line = lines_next(line);
	}
	return g_string_free(out, FALSE);
}

static char *
splice(const char *text, const char *start, const char *end, const char *new)
{
	g_autofree char *decoded = text_decode(new, strlen(new), NULL);
	g_autofree char *fitted = lines_match_ends(text, decoded);
	return g_strdup_printf("%.*s%s%s", (int)(start - text), text, fitted, end);
}

static const char *
missing_line_end(const char *text)
{
	return *text && !strchr("\r\n", text[strlen(text) - 1]) ? "\n" : "";
}

char *
edit_create(const char *text, const char *new)
{
	text = text ? text : "";
	g_autofree char *lines = g_strconcat(new, missing_line_end(new), NULL);
	return splice(text, lines_skip_bom(text), "", lines);
}

/* The text as the model reads it, but for bad bytes: each line end is one LF. */
static char *
fold_line_ends(const char *text)
{
	GString *folded = g_string_sized_new(strlen(text));
	for (; *text; text++)
		if (!g_str_has_prefix(text, "\r\n"))
			g_string_append_c(folded, *text == '\r' ? '\n' : *text);
	return g_string_free(folded, FALSE);
}

/* Where an offset in the folded text lies in text. */
static const char *
unfold(const char *text, size_t offset)
{
	for (; offset; offset--)
		text += g_str_has_prefix(text, "\r\n") ? 2 : 1;
	return text;
}

static gint64
line_at(const char *text, const char *place)
{
	g_autofree char *through = g_strndup(text, place - text + 1);
	return count_lines(through);
}

char *
edit_replace(const char *text, const char *old, const char *new, GError **err)
{
	g_autofree char *folded = fold_line_ends(text), *wanted = fold_line_ends(old);
	const char *found = *wanted ? strstr(folded, wanted) : NULL;
	const char *again = found ? strstr(found + 1, wanted) : NULL;
	if (found && !again) {
		const char *start = unfold(text, found - folded);
		return splice(text, start, unfold(start, strlen(wanted)), new);
	}
	if (found)
		fail(err, EX_DATAERR,
		    "No replacement was performed: old_str is on line %" G_GINT64_FORMAT
		    " and again on line %" G_GINT64_FORMAT ". Make it unique.",
		    line_at(folded, found), line_at(folded, again));
	else
		fail(err, EX_DATAERR,
		    "No replacement was performed: old_str does not appear verbatim.");
	return NULL;
}

char *
edit_insert(const char *text, gint64 line, const char *new, GError **err)
{
	gint64 count = count_lines(text);
	if (line < 0 || line > count) {
		fail(err, EX_DATAERR,
		    "insert_line must be from 0 to %" G_GINT64_FORMAT ".", count);
		return NULL;
	}
	const char *at = line ? skip_lines(text, line) : front_body(text);
	g_autofree char *lines = g_strconcat(
	    *at ? "" : missing_line_end(text), new, missing_line_end(new), NULL);
	return splice(text, at, at, lines);
}

char *
edit_append(const char *text, const char *new)
{
	return edit_insert(text, count_lines(text), new, NULL);
}

char *
edit_apply(const json_t *args, const char *text, GError **err)
{
	const char *file_text = field_str(args, "file_text");
	const char *old = field_str(args, "old_str");
	const char *inserted = field_str(args, "insert_text");
	const json_t *line = json_object_get(args, "insert_line");
	if (field_is(args, "command", "create") && file_text)
		return edit_create(text, file_text);
	if (field_is(args, "command", "str_replace") && old)
		return edit_replace(text, old, field_str(args, "new_str") ?: "", err);
	if (field_is(args, "command", "insert") && line && inserted)
		return edit_insert(text, (gint64)json_number_value(line), inserted, err);
	fail(err, EX_DATAERR,
	    "Nothing was changed: create needs file_text, str_replace needs old_str, and insert needs insert_line and insert_text.");
	return NULL;
}
