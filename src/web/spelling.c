#include "web/spelling.h"

#include <string.h>

#include "web/quote.h"

#define LONGEST_URL 8000

/* A URL does not start within a word, a mail address, a path or another URL. */
#define START "(?<![A-Za-z0-9/?#&=%@._\\\\-])"
#define REST "[^\\x00-\\x20<>\"`|\\\\]"
#define WITH_SCHEME "https?://" REST "++"
#define HOST "(?:(?:[a-z0-9-]++\\.){1,20}[a-z]{2,}+|(?:\\d++\\.){3}\\d++|localhost)"
#define BARE HOST "(?::\\d++)?(?:[/?]" REST "*+|(?![A-Za-z0-9@_-]))"

static int
count_of(const char *text, char c)
{
	int count = 0;
	for (; (text = strchr(text, c)); text++)
		count++;
	return count;
}

/* Drops the punctuation of the sentence around a URL, but no bracket that the URL opened.
 */
static void
trim(char *url)
{
	char *label_end = strstr(url, "](");
	if (label_end)
		*label_end = '\0';
	int unopened = count_of(url, ')') - count_of(url, '(');
	for (char *end = url + strlen(url); end > url && strchr(".,;:!?)]}'*", end[-1]);
	     *--end = '\0')
		if (end[-1] == ')' && unopened-- <= 0)
			break;
}

static void
add_url(json_t *found, char *url)
{
	trim(url);
	if (*url)
		json_object_set(found, url, json_true());
}

json_t *
spelling_find_urls(const char *text, bool bare)
{
	g_autoptr(GRegex) pattern =
	    g_regex_new(bare ? START "(?:" WITH_SCHEME "|" BARE ")" : START WITH_SCHEME,
	        G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
	g_autoptr(json_t) found = json_object();
	g_autoptr(GMatchInfo) match = NULL;
	for (g_regex_match(pattern, text, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *url = g_match_info_fetch(match, 0);
		if (strlen(url) > LONGEST_URL)
			continue;
		add_url(found, url);

		/* Chinese and Japanese go on after a URL without a space. */
		for (char *c = url; *c; c = g_utf8_next_char(c))
			if (g_unichar_iswide(g_utf8_get_char(c)) && c[-1] != '/' &&
			    c[-1] != '=') {
				*c = '\0';
				add_url(found, url);
				break;
			}
	}

	json_t *urls = json_array();
	const char *url;
	G_GNUC_UNUSED json_t *value;
	json_object_foreach(found, url, value)
		json_array_append_new(urls, json_string(url));
	return urls;
}

/* The length of "http://" or "https://" at the start of url, or 0. */
static size_t
scheme_length(const char *url)
{
	if (g_ascii_strncasecmp(url, "https://", strlen("https://")) == 0)
		return strlen("https://");
	return g_ascii_strncasecmp(url, "http://", strlen("http://")) == 0
	    ? strlen("http://")
	    : 0;
}

/* Host in lower case, a path of at least "/", and all that is not ASCII escaped. */
static char *
canonical(const char *schemeless)
{
	size_t length = strcspn(schemeless, "/?#");
	g_autofree char *host = g_ascii_strdown(schemeless, (gssize)length);
	GString *out = g_string_new(host);
	g_string_append(out, schemeless[length] == '/' ? "" : "/");
	for (const char *c = schemeless + length; *c; c++)
		g_string_append_printf(
		    out, (guchar)*c < 0x80 ? "%c" : "%%%02X", (guchar)*c);
	return g_string_free(out, FALSE);
}

static bool
is_spelling_of(const char *url, const char *typed)
{
	bool secure = g_str_has_prefix(url, "https://");
	if (!secure &&
	    (!g_str_has_prefix(url, "http://") ||
	        scheme_length(typed) == strlen("https://")))
		return false;
	url += scheme_length(url);
	typed += scheme_length(typed);

	g_autofree char *full = canonical(typed);
	size_t host = strcspn(full, "/");
	g_autofree char *lowered =
	    g_strdup_printf("%.*s%s", (int)host, full, typed + host);
	return g_str_equal(url, typed) || g_str_equal(url, lowered) ||
	    g_str_equal(url, full);
}

bool
spelling_is_typed(const char *url, const char *text)
{
	if (quote_is_in_text(url, text))
		return true;
	g_autoptr(json_t) typed = spelling_find_urls(text, true);
	for (size_t i = 0; i < json_array_size(typed); i++)
		if (is_spelling_of(url, json_string_value(json_array_get(typed, i))))
			return true;
	return false;
}
