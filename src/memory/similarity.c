#include "memory/similarity.h"

#include <stdbool.h>
#include <string.h>

#define COLLECTED_BYTES 2048

static int
by_value(const void *a, const void *b)
{
	return (*(const guint *)a > *(const guint *)b) -
	    (*(const guint *)a < *(const guint *)b);
}

static GArray *
sorted_set(GArray *hashes)
{
	g_array_sort(hashes, by_value);
	guint *all = (guint *)hashes->data, kept = 0;
	for (guint i = 0; i < hashes->len; i++)
		if (!kept || all[kept - 1] != all[i])
			all[kept++] = all[i];
	return g_array_set_size(hashes, kept);
}

GArray *
similarity_words(const char *text)
{
	g_autofree char *head =
	    g_utf8_make_valid(text, (gssize)strnlen(text, COLLECTED_BYTES));
	GArray *hashes = g_array_new(FALSE, FALSE, sizeof(guint));
	guint hash = 0;
	for (const char *p = head;; p = g_utf8_next_char(p)) {
		gunichar c = g_utf8_get_char(p);
		bool letter = g_unichar_isalnum(c);
		if (letter)
			hash = hash * 65599 + g_unichar_tolower(c);
		/* In scripts without spaces, each character counts as a word. */
		if (hash && (!letter || g_unichar_iswide(c))) {
			g_array_append_val(hashes, hash);
			hash = 0;
		}
		if (!c)
			return sorted_set(hashes);
	}
}

double
similarity_between(const GArray *a, const GArray *b)
{
	guint shared = 0;
	for (guint i = 0, j = 0; i < a->len && j < b->len;) {
		int order =
		    by_value(&g_array_index(a, guint, i), &g_array_index(b, guint, j));
		shared += order == 0;
		i += order <= 0;
		j += order >= 0;
	}
	return shared ? (double)shared / (a->len + b->len - shared) : 0;
}
