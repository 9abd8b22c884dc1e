#include "outbox/split.h"

size_t
weigh_utf16(gunichar c)
{
	return c > 0xffff ? 2 : 1;
}

size_t
weigh_text(const char *text, gssize size, Weigh *weigh)
{
	size_t sum = 0;
	for (const char *p = text; *p && (size < 0 || p < text + size);
	     p = g_utf8_next_char(p))
		sum += weigh(g_utf8_get_char(p));
	return sum;
}

static const char *
end_of_part(const char *start, size_t room, Weigh *weigh)
{
	const char *p = start, *line = NULL, *word = NULL;
	for (size_t used = 0; *p; p = g_utf8_next_char(p)) {
		used += weigh(g_utf8_get_char(p));
		if (used > room)
			return line ?: word ?: p;
		if (used > room / 2 && *p == '\n')
			line = p + 1;
		if (used > room / 2 && *p == ' ')
			word = p + 1;
	}
	return p;
}

GPtrArray *
split_text(const char *text, size_t room, Weigh *weigh, bool *whole)
{
	GPtrArray *parts = g_ptr_array_new_with_free_func(g_free);
	do {
		const char *end = end_of_part(text, room, weigh);
		g_ptr_array_add(parts, g_strndup(text, end - text));
		text = end;
	} while (*text && parts->len < MAX_PARTS);
	*whole = !*text;
	return parts;
}
