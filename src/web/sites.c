#include "web/sites.h"

#include <string.h>

#include <curl/curl.h>

#include "base/error.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_."

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

typedef struct {
	char *name; /* NULL for a network */
	Network network;
	int port; /* 0 is any */
} SiteEntry;

static void
entry_clear(SiteEntry *entry)
{
	g_free(entry->name);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SiteEntry, entry_clear)

static char *
canonical_host(const char *typed)
{
	if (*typed == '[' && g_str_has_suffix(typed, "]"))
		return g_ascii_strdown(typed + 1, (gssize)strlen(typed) - 2);
	g_autofree char *ascii = g_hostname_to_ascii(typed);
	if (!ascii)
		return NULL;
	return g_ascii_strdown(
	    ascii, (gssize)strlen(ascii) - g_str_has_suffix(ascii, "."));
}

static char *
url_part(CURLU *url, CURLUPart which)
{
	char *part = NULL;
	curl_url_get(url, which, &part, CURLU_DEFAULT_PORT);
	char *copy = g_strdup(part ?: "");
	curl_free(part);
	return copy;
}

Site *
site_of_url(const char *url, GError **err)
{
	if (g_ascii_strncasecmp(url, "http://", 7) != 0 &&
	    g_ascii_strncasecmp(url, "https://", 8) != 0) {
		fail(err, EX_DATAERR, "a URL must start with http:// or https://");
		return NULL;
	}
	g_autoptr(CURLU) parsed = curl_url();
	CURLUcode code = curl_url_set(parsed, CURLUPART_URL, url, 0);
	g_autofree char *typed = url_part(parsed, CURLUPART_HOST);
	g_autofree char *port = url_part(parsed, CURLUPART_PORT);
	char *host = code == CURLUE_OK ? canonical_host(typed) : NULL;
	if (!host) {
		fail(err, EX_DATAERR, "not a valid URL: %s",
		    curl_url_strerror(code ?: CURLUE_BAD_HOSTNAME));
		return NULL;
	}
	return g_memdup2(
	    &(Site){ host, (int)g_ascii_strtoll(port, NULL, 10) }, sizeof(Site));
}

void
site_free(Site *site)
{
	g_free(site->host);
	g_free(site);
}

static bool
entry_parse(const json_t *item, SiteEntry *entry)
{
	g_autofree char *text = g_strstrip(g_strdup(json_string_value(item) ?: ""));
	if (network_parse(text, &entry->network))
		return true;

	char *colon = strrchr(text, ':');
	guint64 port = 0;
	if (colon && !g_str_has_suffix(text, "]")) {
		if (!g_ascii_string_to_unsigned(colon + 1, 10, 1, 65535, &port, NULL))
			return false;
		*colon = '\0';
	}
	entry->port = (int)port;

	g_autofree char *host = canonical_host(text);
	if (!host || network_parse(host, &entry->network))
		return host != NULL;
	const char *name = host + (g_str_has_prefix(host, "*.") ? 2 : 0);
	if (!g_ascii_isalnum(*name) || name[strspn(name, NAME_CHARACTERS)])
		return false;
	entry->name = g_steal_pointer(&host);
	return true;
}

bool
sites_check(const json_t *list, const char *path, GError **err)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		g_auto(SiteEntry) entry = { 0 };
		const json_t *item = json_array_get(list, i);
		if (!entry_parse(item, &entry))
			return fail(err, EX_CONFIG,
			    "%s.%zu: '%s' is not a host; write it like example.com, "
			    "\"*.example.com\", nas.lan:8080 or 10.0.0.0/8",
			    path, i, json_string_value(item));
	}
	return true;
}

static bool
name_matches(const char *name, const char *host)
{
	return *name == '*' ? g_str_has_suffix(host, name + 1) : g_str_equal(host, name);
}

static bool
list_matches(const json_t *list, const char *host, const Address *address, int port)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		g_auto(SiteEntry) entry = { 0 };
		if (!entry_parse(json_array_get(list, i), &entry) ||
		    (entry.port && entry.port != port))
			continue;
		if (entry.name ? host && name_matches(entry.name, host)
		               : address && network_has(&entry.network, address))
			return true;
	}
	return false;
}

bool
sites_have(const json_t *list, const Site *site)
{
	Network literal;
	return network_parse(site->host, &literal)
	    ? list_matches(list, NULL, &literal.start, site->port)
	    : list_matches(list, site->host, NULL, site->port);
}

bool
sites_have_address(const json_t *list, const Address *address, int port)
{
	return list_matches(list, NULL, address, port);
}

char *
site_entry(const Site *site)
{
	if (site->host[strspn(site->host, G_CSET_a_2_z G_CSET_DIGITS ".:_-")])
		return NULL;
	if (site->port == 80 || site->port == 443)
		return g_strdup(site->host);
	return g_strdup_printf(
	    strchr(site->host, ':') ? "[%s]:%d" : "%s:%d", site->host, site->port);
}
