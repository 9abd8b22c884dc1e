#include "web/quote.h"

#include <string.h>

#include "web/sites.h"

#define HEADING "Fetched "

/* What ends a sentence or closes a bracket is taken for prose, where a URL ends. */
static bool
ends_url(const char *after)
{
	after += strspn(after, ".,;:!?)]}'*");
	return (unsigned char)*after <= ' ' || (unsigned char)*after > '~' ||
	    strchr("<>\"`|", *after);
}

static bool
starts_url(const char *text, const char *at)
{
	return at == text || !(g_ascii_isalnum(at[-1]) || strchr("/?#&=%", at[-1]));
}

bool
quote_is_in_text(const char *url, const char *text)
{
	for (const char *at = text; *url && (at = strstr(at, url)); at++)
		if (starts_url(text, at) && ends_url(at + strlen(url)))
			return true;
	return false;
}

char *
quote_page(const char *asked, const char *text)
{
	return g_strconcat(HEADING, asked, "\n\n", text, NULL);
}

/* Letters and digits alone, however often the text was escaped. */
static char *
alnum_only(const char *text)
{
	char *out = g_malloc0(strlen(text) + 1);
	size_t size = 0;
	for (; *text; text++) {
		out[size++] = *text;
		while (size >= 3 && out[size - 3] == '%' &&
		    g_ascii_isxdigit(out[size - 2]) && g_ascii_isxdigit(out[size - 1])) {
			size -= 2;
			out[size - 1] = (char)(g_ascii_xdigit_value(out[size]) * 16 +
			    g_ascii_xdigit_value(out[size + 1]));
		}
	}
	char *end = out;
	for (size_t i = 0; i < size; i++)
		if (g_ascii_isalnum(out[i]))
			*end++ = g_ascii_tolower(out[i]);
	*end = '\0';
	return out;
}

bool
quote_may_be_echo(const char *url, const char *asked)
{
	g_autoptr(Site) target = site_of_url(url, NULL);
	g_autoptr(Site) source = site_of_url(asked, NULL);
	if (!target || !source)
		return true;
	/* A site that is sent its own echo learns nothing that it was not told. */
	if (g_str_equal(target->host, source->host) && target->port == source->port)
		return false;

	const char *authority = strstr(asked, "://") + 3;
	size_t size = strcspn(authority, "/?#");
	g_autofree char *mentioned = alnum_only(authority + size);
	g_autofree char *host = alnum_only(target->host);
	return memchr(authority, '@', size) || strstr(mentioned, host);
}

char *
quote_page_url(const char *result)
{
	const char *end = strstr(result, "\n\n");
	if (!g_str_has_prefix(result, HEADING) || !end)
		return NULL;
	return g_strndup(result + strlen(HEADING), end - result - strlen(HEADING));
}

bool
quote_is_in_page(const char *url, const char *result)
{
	g_autofree char *asked = quote_page_url(result);
	return asked && quote_is_in_text(url, strstr(result, "\n\n")) &&
	    !quote_may_be_echo(url, asked);
}

void
quote_drop_echoes(json_t *urls, const char *asked, const char *earlier)
{
	g_autoptr(GRegex) filter =
	    g_regex_new("(?<=[\" ])site:[A-Za-z0-9.-]+(?=[\" ])", 0, 0, NULL);
	g_autofree char *query =
	    g_regex_replace_literal(filter, asked, -1, 0, "", 0, NULL);
	g_autofree char *mentioned = alnum_only(query ?: asked),
	                *written = alnum_only(earlier);
	for (size_t i = json_array_size(urls); i-- > 0;) {
		const char *url = json_string_value(json_array_get(urls, i));
		g_autoptr(Site) site = site_of_url(url, NULL);
		g_autofree char *host = alnum_only(site ? site->host : "");
		g_autofree char *whole = alnum_only(strchrnul(url, ':'));
		/* The host may also be spelt otherwise than the parser gives it, as a
		 * number or in Unicode. */
		if (strstr(mentioned, host) || strstr(mentioned, whole) ||
		    strstr(written, whole))
			json_array_remove(urls, i);
	}
}
