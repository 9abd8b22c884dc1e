#include "memory/diff.h"

#include <string.h>

#include "base/front.h"
#include "base/lines.h"

/* Past this many pairs of lines, all between the first and last change counts as changed.
 */
#define MOST_PAIRS (2000 * 2000)
#define MOST_FRONT_LINES 1000

const char *const daemon_keys[] = { "status", "source", "trust", NULL };

static void
line_clear(void *data)
{
	g_free(((DiffLine *)data)->text);
}

static void
untick(char *line)
{
	char *box = line + strspn(line, " \t-*+");
	if (g_ascii_strncasecmp(box, "[x]", 3) == 0)
		box[1] = ' ';
}

/* Each line of the daemon's keys, between line feeds. */
static char *
daemon_lines(const char *text)
{
	GString *all = g_string_new("\n");
	for (const char *const *key = daemon_keys; *key; key++) {
		g_autofree char *lines = front_lines(text, *key);
		g_string_append(all, g_strdelimit(lines, "\r", '\n'));
	}
	return g_string_free(all, FALSE);
}

static GArray *
split(const char *text, bool checklist)
{
	GArray *lines = g_array_sized_new(FALSE, FALSE, sizeof(DiffLine), 8);
	g_array_set_clear_func(lines, line_clear);
	const char *body = front_body(text);
	g_autofree char *ours = daemon_lines(text);
	for (const char *at = lines_skip_bom(text); *at; at = lines_next(at)) {
		g_autofree char *raw = g_strndup(at, strcspn(at, "\r\n"));
		g_autofree char *framed =
		    at < body ? g_strconcat("\n", raw, "\n", NULL) : NULL;
		g_strchomp(raw);
		if (!*raw ||
		    (framed && (g_str_equal(raw, "---") || strstr(ours, framed))))
			continue;
		if (checklist)
			untick(raw);
		DiffLine line = { at, lines_next(at), g_steal_pointer(&raw), at < body,
			false };
		g_array_append_val(lines, line);
	}
	return lines;
}

static bool
keep_if_same(DiffLine *a, DiffLine *b)
{
	if (a->kept || b->kept || !g_str_equal(a->text, b->text))
		return false;
	return a->kept = b->kept = true;
}

/* Marks the longest common subsequence. */
static void
match_in_order(DiffLine *old, size_t n, DiffLine *new, size_t m)
{
	for (; n && m && keep_if_same(old, new); n--, m--) {
		old++;
		new ++;
	}
	for (; n && m && keep_if_same(&old[n - 1], &new[m - 1]); n--)
		m--;
	if (!n || !m || n * m > MOST_PAIRS)
		return;
	size_t width = m + 1;
	g_autofree guint16 *common = g_new0(guint16, (n + 1) * width);
	for (size_t i = n; i-- > 0;)
		for (size_t j = m; j-- > 0;)
			common[i * width + j] = g_str_equal(old[i].text, new[j].text)
			    ? common[(i + 1) * width + j + 1] + 1
			    : MAX(common[(i + 1) * width + j], common[i * width + j + 1]);
	for (size_t i = 0, j = 0; i < n && j < m;) {
		bool same = keep_if_same(&old[i], &new[j]);
		bool skip_old = common[(i + 1) * width + j] >= common[i * width + j + 1];
		i += same || skip_old;
		j += same || !skip_old;
	}
}

static size_t
count_front(const GArray *lines)
{
	size_t count = 0;
	diff_foreach(line, lines) count += line->front;
	return count;
}

Diff
diff_compare(const char *before, const char *after, bool checklist)
{
	Diff diff = { split(before ?: "", checklist), split(after ?: "", checklist) };
	DiffLine *old = (DiffLine *)diff.old->data, *new = (DiffLine *)diff.new->data;
	size_t n = count_front(diff.old), m = count_front(diff.new);
	for (size_t i = 0; i < MIN(n, MOST_FRONT_LINES); i++)
		for (size_t j = 0; j < MIN(m, MOST_FRONT_LINES); j++)
			keep_if_same(&old[i], &new[j]);
	match_in_order(old + n, diff.old->len - n, new + m, diff.new->len - m);
	return diff;
}

void
diff_clear(Diff *diff)
{
	g_clear_pointer(&diff->old, g_array_unref);
	g_clear_pointer(&diff->new, g_array_unref);
}

char *
diff_changed(const GArray *lines, bool front)
{
	GString *out = g_string_new(NULL);
	diff_foreach(line, lines) if (!line->kept && line->front == front)
	    g_string_append_c(g_string_append_len(
	                          out, line->start, (gssize)strcspn(line->start, "\r\n")),
	        '\n');
	return g_string_free(out, FALSE);
}

char *
diff_filter(const char *text, const GArray *lines, DiffFilter *filter, const char *data)
{
	GString *out = g_string_new(NULL);
	diff_foreach(line, lines)
	{
		if (line->kept)
			continue;
		g_autofree char *replacement = filter(line, data);
		g_string_append_len(out, text, line->start - text);
		g_string_append(out, replacement ?: "");
		text = line->end;
	}
	return g_string_free(g_string_append(out, text), FALSE);
}
