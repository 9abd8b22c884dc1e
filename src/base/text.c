#include "base/text.h"

#include <string.h>

#include "base/error.h"

int
text_line_number(const char *text, const char *place)
{
	int lines = 1;
	for (const char *p = text; p < place; p++)
		lines += *p == '\n';
	return lines;
}

char *
text_decode(const void *bytes, size_t size, int *bad_line)
{
	const char *start = size ? bytes : "";
	if (size >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0) {
		start += 3;
		size -= 3;
	}
	const char *end = NULL;
	if (bad_line)
		*bad_line = g_utf8_validate_len(start, size, &end)
		    ? 0
		    : text_line_number(start, end);

	char *text = g_utf8_make_valid(start, (gssize)size);
	char *out = strchr(text, '\r');
	if (!out)
		return text;
	for (const char *in = out; *in; in++)
		if (*in != '\r')
			*out++ = *in;
		else if (in[1] != '\n')
			*out++ = '\n';
	*out = '\0';
	return text;
}

char *
text_decode_bytes(GBytes *bytes, int *bad_line)
{
	return text_decode(
	    g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), bad_line);
}

char *
text_decode_strict(GBytes *bytes, const char *name, GError **err)
{
	int bad_line = 0;
	g_autofree char *text = text_decode_bytes(bytes, &bad_line);
	if (bad_line) {
		fail(err, EX_DATAERR, "%s:%d: " NOT_UTF8, name, bad_line);
		return NULL;
	}
	return g_steal_pointer(&text);
}

/* Whether c can move a terminal's cursor, reorder text, or hide it. */
static bool
is_unsafe_character(gunichar c)
{
	if (c < 0xa0)
		return (c < ' ' && c != '\n' && c != '\t') || c >= 0x7f;
	return (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069) ||
	    (c >= 0xe0000 && c <= 0xe007f);
}

char *
text_plain(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *out = g_string_sized_new(strlen(valid));
	const char *kept = valid;
	for (const char *p = valid; *p; p = g_utf8_next_char(p)) {
		gunichar c = g_utf8_get_char(p);
		if (!is_unsafe_character(c))
			continue;
		g_string_append_len(out, kept, p - kept);
		g_string_append_printf(out, "\\u%04x", c);
		kept = g_utf8_next_char(p);
	}
	return g_string_free(g_string_append(out, kept), FALSE);
}

char *
text_line(const char *text, size_t max)
{
	text += strspn(text, " \t\n");
	size_t simple = 0;
	while (simple < max && g_ascii_isprint(text[simple]))
		simple++;
	if (!text[simple])
		return g_strchomp(g_strndup(text, simple));
	g_autofree char *head = g_strndup(text, strnlen(text, (max + 2) * 4));
	char *line = g_strchomp(g_strdelimit(text_plain(head), "\n\t", ' '));
	if ((size_t)g_utf8_strlen(line, -1) <= max)
		return line;
	*g_utf8_offset_to_pointer(line, (glong)max - 1) = '\0';
	char *cut = g_strconcat(line, "…", NULL);
	g_free(line);
	return cut;
}

size_t
text_width(const char *text)
{
	size_t width = 0;
	for (; *text; text = g_utf8_next_char(text)) {
		gunichar c = g_utf8_get_char(text);
		bool ascii = c < 0x80;
		width += ascii                 ? 1
		    : g_unichar_iszerowidth(c) ? 0
		    : g_unichar_iswide(c)      ? 2
		                               : 1;
	}
	return width;
}

char *
text_clip(const char *text, size_t max, const char *path)
{
	size_t size = strlen(text);
	if (size <= max)
		return g_strdup(text);
	const char *head_end = g_utf8_prev_char(text + max * 2 / 3 + 1);
	const char *tail = g_utf8_find_next_char(text + size - max / 3 - 1, NULL);
	return g_strdup_printf("%.*s\n[%td bytes left out, from line %d%s%s]\n%s",
	    (int)(head_end - text), text, tail - head_end,
	    text_line_number(text, head_end), path ? "; the whole is in " : "",
	    path ? path : "", tail);
}

bool
bytes_are_text(GBytes *bytes)
{
	size_t size = 0;
	const char *data = g_bytes_get_data(bytes, &size);
	return !size || !memchr(data, '\0', size);
}

int
text_order(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

bool
text_is_blank(const char *text)
{
	return !text || text[strspn(text, " \t\r\n\v\f")] == '\0';
}

bool
text_is_among(const char *word, const char *words)
{
	size_t length = strlen(word);
	while (*words) {
		size_t next = strcspn(words, " ");
		if (next == length && g_ascii_strncasecmp(words, word, length) == 0)
			return true;
		words += next + (words[next] == ' ');
	}
	return false;
}

char *
text_digest(const void *bytes, size_t size)
{
	char *hex = g_compute_checksum_for_data(G_CHECKSUM_SHA256, bytes, size);
	hex[32] = '\0';
	return hex;
}

static size_t
edit_distance(const char *a, const char *b)
{
	size_t width = strlen(b);
	g_autofree size_t *row = g_new(size_t, width + 1);
	for (size_t j = 0; j <= width; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;
		for (size_t j = 1; j <= width; j++) {
			size_t swap =
			    diagonal + (g_ascii_tolower(*a) != g_ascii_tolower(b[j - 1]));
			size_t gap = MIN(row[j], row[j - 1]) + 1;
			diagonal = row[j];
			row[j] = MIN(swap, gap);
		}
	}
	return row[width];
}

const char *
text_suggest(const char *word, const char *const *choices)
{
	const char *best = NULL;
	size_t least = 3 + strlen(word) / 8;
	for (; *choices; choices++) {
		size_t distance = edit_distance(word, *choices);
		if (distance < least) {
			least = distance;
			best = *choices;
		}
	}
	return best;
}
