#include "memory/quotation.h"

/* Sentences end at a line's end, and at a stop that is not within a name or number. */
#define SENTENCE_END "\\n|(?<=[.!?])[\"”]?\\s+|(?<=[。！？])"

/* Marks of lists, headings and quotes, and the request to remember, say nothing. */
#define SENTENCE_TRIM                                                                    \
	"^[-*>#\"“ ]*+(description:[\" ]*+)?"                                          \
	"((please )?(remember|note)( that| this:|:|,) |请?记住[:：,，]?)?"          \
	"|[.!。！\"” ]{1,8}$"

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
quotation_is_whole(const char *text, const json_t *said)
{
	g_autofree char *joined = strings_join(said, "\n");
	g_autoptr(GPtrArray) spoken = sentences(joined), written = sentences(text);
	for (guint i = 0; i < written->len; i++)
		if (!g_ptr_array_find_with_equal_func(
		        spoken, written->pdata[i], g_str_equal, NULL))
			return false;
	return written->len > 0;
}
