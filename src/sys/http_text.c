/*
 * http_text.c - the part of http.h that needs no libcurl, which nightdesk does not link.
 */
#include "sys/http.h"

char *
http_header_line(const char *start, const char *value)
{
	return g_strchomp(g_strdelimit(g_strconcat(start, value, NULL), "\r\n", ' '));
}

bool
http_is_loopback(const char *url)
{
	g_autofree char *host = NULL;
	if (!g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL))
		return false;
	return g_ascii_strcasecmp(host, "localhost") == 0 || g_str_equal(host, "::1") ||
	    (g_str_has_prefix(host, "127.") && g_hostname_is_ip_address(host));
}
