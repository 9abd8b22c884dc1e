#include "base/slug.h"

#include <string.h>

#include "base/text.h"

#define MOST_CHARACTERS 28
#define MOST_WORDS 3
#define MOST_IMPORTED_BYTES 48
#define SCANNED 400

static const char filler[] =
    "a about an and are at be by daily day each every for from has he her him his i if in is it its me message my "
    "now of on owner please remind reminder s send she so tell that the their them then they this time to user "
    "whether with you your";

static bool
is_telling(const char *word)
{
	return !strpbrk(word, G_CSET_DIGITS) && !text_is_among(word, filler);
}

/* The words of the start of text, in lower case. Some are empty. */
static GStrv
split_words(const char *text, bool drop_addresses)
{
	g_autofree char *start = g_utf8_make_valid(text, (gssize)strnlen(text, SCANNED));
	g_autofree char *lower = g_utf8_strdown(start, -1);
	g_auto(GStrv) tokens = g_strsplit_set(lower, " \t\n", -1);
	g_autoptr(GString) letters = g_string_new(NULL);
	for (char **token = tokens; *token; token++) {
		if (drop_addresses && (strstr(*token, "://") || strchr(*token, '@')))
			continue;
		for (const char *at = *token; *at; at = g_utf8_next_char(at)) {
			gunichar c = g_utf8_get_char(at);
			g_string_append_unichar(letters,
			    g_unichar_isalnum(c) || g_unichar_ismark(c) ? c : ' ');
		}
		g_string_append_c(letters, ' ');
	}
	return g_strsplit(letters->str, " ", -1);
}

static char *
slug(const char *text, bool sentence)
{
	g_auto(GStrv) words = split_words(text, sentence);
	g_autoptr(GString) out = g_string_new(NULL);
	int count = 0;
	for (char **word = words; *word && (!sentence || count < MOST_WORDS); word++) {
		if (!**word || (sentence && !is_telling(*word)))
			continue;
		if (count &&
		    g_utf8_strlen(out->str, -1) + g_utf8_strlen(*word, -1) >=
		        MOST_CHARACTERS)
			break;
		g_string_append_printf(out, "%s%s", count++ ? "-" : "", *word);
	}
	return count ? g_utf8_substring(
	                   out->str, 0, MIN(g_utf8_strlen(out->str, -1), MOST_CHARACTERS))
	             : NULL;
}

char *
slug_of_name(const char *name)
{
	return slug(name, false);
}

bool
slug_is_from(const char *name, const char *text)
{
	g_auto(GStrv) parts = g_strsplit(name, "-", -1);
	g_auto(GStrv) words = split_words(text, false);
	for (char **part = parts; *part; part++)
		if (!g_strv_contains((const char **)words, *part))
			return false;
	return g_strv_length(parts) <= MOST_WORDS;
}

char *
slug_of_import(const char *name)
{
	g_auto(GStrv) words = split_words(name, false);
	g_autoptr(GString) out = g_string_new(NULL);
	for (char **word = words; *word; word++)
		if (**word)
			g_string_append_printf(out, "%s%s", out->len ? "-" : "", *word);
	const char *end = out->str;
	while (*end && end - out->str < MOST_IMPORTED_BYTES)
		end = g_utf8_next_char(end);
	return out->len ? g_strndup(out->str, end - out->str - (end[-1] == '-')) : NULL;
}

char *
slug_of_text(const char *text)
{
	return slug(text, true);
}
