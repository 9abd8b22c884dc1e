#include "memory/words.h"

#include <string.h>

#define COLLECTED_BYTES 2048

/* Sentences end at a line's end, and at a stop that is not within a name or number. */
#define SENTENCE_END "\\n|(?<=[.!?])[\"”]?\\s+|(?<=[。！？])"

/* Marks of lists, headings and quotes, and the request to remember, say nothing. */
#define SENTENCE_TRIM                                                                    \
	"^[-*>#\"“ ]*+(description:[\" ]*+)?"                                          \
	"((please )?(remember|note)( that| this:|:|,) |请?记住[:：,，]?)?"          \
	"|[.!。！\"” ]{1,8}$"

#define KEY_SHAPES                                                                        \
	"\\[secret [^]\\s]+]|-----BEGIN [A-Z ]*PRIVATE KEY"                               \
	"|\\b(sk-(?=[\\w-]*[A-Z])(?=[\\w-]*\\d)[\\w-]{20}|sk-[a-z-]*[0-9a-f]{32}"         \
	"|[sr]k_live_\\w{16}|gh[pousr]_\\w{30}|github_pat_\\w{30}|glpat-[\\w-]{20}"       \
	"|hf_[A-Za-z0-9]{30}|xox[abprs]-\\d[\\w-]{10}|A[KS]IA[0-9A-Z]{16}|AIza[\\w-]{35}" \
	"|\\d{8,10}:AA[\\w-]{33}|eyJ[\\w-]{8,}\\.eyJ[\\w-]{8,}\\.[\\w-]{8})"

static GPtrArray *
sentences(const char *text)
{
	g_autoptr(GRegex) trim = g_regex_new(SENTENCE_TRIM, 0, 0, NULL);
	g_autoptr(GRegex) spaces = g_regex_new("\\h+", 0, 0, NULL);
	g_autofree char *folded = g_utf8_casefold(text, -1);
	g_autofree char *spaced =
	    g_regex_replace_literal(spaces, folded, -1, 0, " ", 0, NULL);
	g_auto(GStrv) pieces = g_regex_split_simple(SENTENCE_END, spaced, 0, 0);

	GPtrArray *all = g_ptr_array_new_with_free_func(g_free);
	for (char **piece = pieces; *piece; piece++) {
		g_autofree char *bare =
		    g_regex_replace_literal(trim, *piece, -1, 0, "", 0, NULL);
		if (*bare)
			g_ptr_array_add(all, g_steal_pointer(&bare));
	}
	return all;
}

bool
words_are_quoted(const char *text, const json_t *said)
{
	g_autofree char *joined = strings_join(said, "\n");
	g_autoptr(GPtrArray) spoken = sentences(joined), written = sentences(text);
	for (guint i = 0; i < written->len; i++)
		if (!g_ptr_array_find_with_equal_func(
		        spoken, written->pdata[i], g_str_equal, NULL))
			return false;
	return written->len > 0;
}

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
words_collect(const char *text)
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
words_likeness(const GArray *a, const GArray *b)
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

bool
words_hold_key(const char *text)
{
	return g_regex_match_simple(KEY_SHAPES, text, 0, 0);
}
