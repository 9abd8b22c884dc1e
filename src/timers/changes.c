#include "timers/changes.h"

#include <string.h>

#include <git2.h>

#include "base/text.h"

/* Ids of entries that have left a feed are kept, since a stale cache brings them back. */
#define MOST_PAST_IDS 2000

/* Of a line that changed, so many bytes are shown on either side of the change. */
#define MARGIN ((size_t)200)

typedef struct {
	GStrv old, new; /* the lines as they are compared */
	GStrv linked;   /* the new ones, with their links */
	int passed;     /* how many new lines have been searched for a heading */
	GString *out;
} Comparison;

static void
append_line(GString *out, char sign, const char *line)
{
	if (!text_is_blank(line))
		g_string_append_printf(out, "%c %s\n", sign, line);
}

/* Appends line, but for most of the head and tail that it shares with other. */
static void
append_difference(GString *out, char sign, const char *line, const char *other)
{
	size_t size = strlen(line), other_size = strlen(other), head = 0, tail = 0;
	while (line[head] && line[head] == other[head])
		head++;
	while (head + tail < MIN(size, other_size) &&
	    line[size - tail - 1] == other[other_size - tail - 1])
		tail++;
	const char *start = head > MARGIN ? g_utf8_prev_char(line + head - MARGIN) : line;
	const char *end =
	    tail > MARGIN ? g_utf8_prev_char(line + size - tail + MARGIN) : line + size;
	g_string_append_printf(out, "%c %s%.*s%s\n", sign, start > line ? "…" : "",
	    (int)(end - start), start, *end ? "…" : "");
}

/* Lines that differ only since `forget` changed the snapshot must not come back as news.
 */
static bool
is_forgotten(char **old, int old_count, int new_count)
{
	for (int i = 0; i < old_count; i++)
		if (!strstr(old[i], REDACTED))
			return false;
	return old_count == new_count;
}

static int
on_hunk(G_GNUC_UNUSED const git_diff_delta *delta, const git_diff_hunk *hunk, void *data)
{
	Comparison *comparison = data;
	/* Git counts lines from 1, and names the line before an empty range. */
	int old = hunk->old_start - (hunk->old_lines > 0),
	    new = hunk->new_start - (hunk->new_lines > 0);
	const char *heading = NULL;
	for (; comparison->passed < new; comparison->passed++)
		if (*comparison->new[comparison->passed] == '#')
			heading = comparison->new[comparison->passed];
	comparison->passed += hunk->new_lines;
	if (is_forgotten(comparison->old + old, hunk->old_lines, hunk->new_lines))
		return 0;
	append_line(comparison->out, ' ', heading);

	if (hunk->old_lines == 1 && hunk->new_lines == 1 &&
	    strlen(comparison->new[new]) > 4 * MARGIN) {
		const char *was = comparison->old[old], *is = comparison->new[new];
		append_difference(comparison->out, '-', was, is);
		append_difference(comparison->out, '+', is, was);
		return 0;
	}
	for (int i = 0; i < hunk->old_lines; i++)
		append_line(comparison->out, '-', comparison->old[old + i]);
	for (int i = 0; i < hunk->new_lines; i++)
		append_line(comparison->out, '+', comparison->linked[new + i]);
	return 0;
}

static char *
without_blank_lines(const char *text)
{
	GString *out = g_string_sized_new(strlen(text) + 1);
	for (const char *end; *text; text = *end ? end + 1 : end) {
		end = strchrnul(text, '\n');
		if (text + strspn(text, " \t") < end)
			g_string_append_c(
			    g_string_append_len(out, text, end - text), '\n');
	}
	return g_string_free(out, FALSE);
}

/* Not g_strsplit(), whose strstr() takes quadratic time under a sanitizer. */
static GStrv
lines_of(const char *text)
{
	return g_strsplit_set(text, "\n", -1);
}

char *
changes_in_page(const char *before, const char *text, char **after)
{
	g_autoptr(GRegex) link =
	    g_regex_new(" <https?://[^\\s<>]*+>", G_REGEX_RAW, 0, NULL);
	g_autofree char *linked = without_blank_lines(text);
	*after =
	    g_regex_replace_literal(link, linked, -1, 0, "", 0, NULL) ?: g_strdup(linked);
	if (g_str_equal(before, *after))
		return NULL;

	g_auto(GStrv) old = lines_of(before), new = lines_of(*after),
	              shown = lines_of(linked);
	g_autoptr(GString) out = g_string_new(NULL);
	git_diff_options options = { .version = GIT_DIFF_OPTIONS_VERSION,
		.context_lines = 0,
		.flags = GIT_DIFF_FORCE_TEXT | GIT_DIFF_IGNORE_WHITESPACE_CHANGE };
	git_libgit2_init();
	int status = git_diff_buffers(before, strlen(before), NULL, *after,
	    strlen(*after), NULL, &options, NULL, NULL, on_hunk, NULL,
	    &(Comparison){ old, new, shown, 0, out });
	git_libgit2_shutdown();
	if (status < 0)
		return g_steal_pointer(&linked);
	return out->len ? g_strchomp(g_strdup(out->str)) : NULL;
}

char *
changes_in_feed(const char *before, const json_t *entries, char **after)
{
	g_auto(GStrv) past = lines_of(before);
	g_autoptr(json_t) known = json_object(), present = json_object();
	for (char **id = past; *id; id++)
		json_object_set(known, *id, json_true());

	g_autoptr(GString) out = g_string_new(NULL);
	GString *ids = g_string_new(NULL);
	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);
		const char *given = field_str(entry, "id") ?: "";
		g_autofree char *id = text_digest(given, strlen(given));
		if (!json_object_get(known, id))
			g_string_append_printf(
			    out, "%s\n", field_str(entry, "text") ?: "");
		json_object_set(present, id, json_true());
		g_string_append_printf(ids, "%s\n", id);
	}
	for (size_t i = 0, kept = 0; past[i] && kept < MOST_PAST_IDS; i++)
		if (*past[i] && !json_object_get(present, past[i])) {
			g_string_append_printf(ids, "%s\n", past[i]);
			kept++;
		}
	*after = g_string_free(ids, FALSE);
	return out->len ? g_strchomp(g_strdup(out->str)) : NULL;
}
