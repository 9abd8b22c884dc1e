#include "memory/quotation.h"

#include <string.h>

#include "base/text.h"

/* A line that stops in mid-sentence, and goes on in lower case, was only wrapped. */
#define WRAP "(?<=[\\pL\\pN,])\\h*\\r?\\n\\h*(?=\\p{Ll})"
#define NOT_ABBREVIATED                                                                  \
	"(?<!\\b[DM]r\\.|\\bMrs\\.|\\bMs\\.|\\bSt\\.|\\bProf\\.|\\be\\.g\\.|\\bi\\.e\\.|\\bvs\\.|\\.\\.\\.)"
/* Sentences end at a line's end, and at a stop that is not within a name or number. */
#define SENTENCE_END "[\\r\\n]|(?<=[.!?])" NOT_ABBREVIATED "[\"”]?\\s+|(?<=[。！？])"
/* Marks of lists, headings and quotes, and the request to remember, say nothing. */
#define SENTENCE_TRIM                                                                    \
	"^[-*>#\"“ ]*+(\\[ ] )?(description:[\" ]*+)?"                                 \
	"((please )?(remember|note)( that| this:|:|,) |请?记住[:：,，]?)?"          \
	"|[.!。！\"” ]{1,8}$"

#define HEADINGS                                                                                    \
	"a about and birthdays contacts decision event fact facts family health home md me memory " \
	"misc my notes of owner people person personal preference preferences prefs private "       \
	"profile tasks the work"

/* Letter case matters in a URL or a path, so a word with a slash keeps it. */
static char *
fold(const char *sentence)
{
	g_auto(GStrv) words = g_strsplit_set(sentence, " \t", -1);
	GString *out = g_string_new(NULL);
	for (char **word = words; *word; word++) {
		g_autofree char *folded =
		    strchr(*word, '/') ? g_strdup(*word) : g_utf8_casefold(*word, -1);
		if (*folded)
			g_string_append_printf(out, "%s%s", out->len ? " " : "", folded);
	}
	return g_string_free(out, FALSE);
}

static void *
compile(void *pattern)
{
	return g_regex_new(pattern, 0, 0, NULL);
}

static json_t *
sentences_of(const char *raw)
{
	static GOnce once[] = { G_ONCE_INIT, G_ONCE_INIT, G_ONCE_INIT };
	const GRegex *wrap = g_once(&once[0], compile, WRAP);
	const GRegex *end = g_once(&once[1], compile, SENTENCE_END);
	const GRegex *trim = g_once(&once[2], compile, SENTENCE_TRIM);
	g_autofree char *text = g_utf8_make_valid(raw, -1);
	g_autofree char *joined =
	    g_regex_replace_literal(wrap, text, -1, 0, " ", 0, NULL);
	g_auto(GStrv) pieces = g_regex_split(end, joined, 0);
	json_t *all = json_array();
	for (char **piece = pieces; *piece; piece++) {
		g_autofree char *folded = fold(*piece);
		g_autofree char *bare =
		    g_regex_replace_literal(trim, folded, -1, 0, "", 0, NULL);
		if (*bare)
			json_array_append_new(all, json_string(bare));
	}
	return all;
}

json_t *
quotation_sentences(const json_t *texts)
{
	g_autofree char *joined = strings_join(texts, "\n\n");
	return *joined ? sentences_of(joined) : json_array();
}

json_t *
quotation_match(const char *text, const json_t *said)
{
	if (!json_array_size(said))
		return NULL;
	g_autoptr(json_t) written = sentences_of(text);
	for (size_t i = 0; i < json_array_size(written); i++)
		if (!strings_have(said, json_string_value(json_array_get(written, i))))
			return NULL;
	return json_array_size(written) ? g_steal_pointer(&written) : NULL;
}

static bool
has_word(char **words, const char *word)
{
	g_autofree char *plural = g_strconcat(word, "s", NULL);
	g_autofree char *singular =
	    g_strndup(word, strlen(word) - g_str_has_suffix(word, "s"));
	return g_strv_contains((const char **)words, word) ||
	    g_strv_contains((const char **)words, plural) ||
	    g_strv_contains((const char **)words, singular);
}

bool
quotation_has_words(const char *text, const char *name)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	g_auto(GStrv) known = g_str_tokenize_and_fold(valid, NULL, NULL);
	g_auto(GStrv) wanted = g_str_tokenize_and_fold(name, NULL, NULL);
	for (char **word = wanted; *word; word++)
		if (!has_word(known, *word) && !text_is_among(*word, HEADINGS))
			return false;
	return true;
}
