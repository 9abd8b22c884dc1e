#include "tools/hosts.h"

#include <string.h>

#include "base/error.h"
#include "sys/login.h"

#define HTTP_PORT 80
#define HTTPS_PORT 443

static void
host_free(void *data)
{
	Host *host = data;
	g_free(host->name);
	g_free(host->ca);
	g_free(host->login);
	g_strfreev(host->headers);
	g_free(host);
}

char *
host_url(const Host *host)
{
	bool usual = host->port == (host->plain ? HTTP_PORT : HTTPS_PORT);
	return g_uri_join(G_URI_FLAGS_NONE, host->plain ? "http" : "https", NULL,
	    host->name, usual ? -1 : host->port, "", NULL, NULL);
}

static bool
read_address(Host *host, const char *typed, GError **err)
{
	g_autofree char *url =
	    g_strconcat(strstr(typed, "://") ? "" : "https://", typed, NULL);
	g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
	const char *name = uri ? g_uri_get_host(uri) : NULL;
	host->plain = uri && g_str_equal(g_uri_get_scheme(uri), "http");
	if (!name || !*name || strpbrk(name, "* ") || g_uri_get_userinfo(uri) ||
	    g_uri_get_query(uri) || strlen(g_uri_get_path(uri)) > 1 ||
	    !(host->plain || g_str_equal(g_uri_get_scheme(uri), "https")))
		return fail(err, EX_CONFIG,
		    "hosts.%s: write NAME or NAME:PORT, with no path and no wildcard",
		    typed);

	host->name = g_hostname_to_ascii(name);
	host->port = g_uri_get_port(uri);
	if (host->port < 0)
		host->port = host->plain ? HTTP_PORT : HTTPS_PORT;
	return host->name || fail(err, EX_CONFIG, "hosts.%s: not a host's name", typed);
}

static bool
add_host(GPtrArray *hosts, const char *typed, const json_t *options, GError **err)
{
	Host *host = g_new0(Host, 1);
	g_ptr_array_add(hosts, host);
	host->ca = g_strdup(field_str(options, "ca"));
	host->headers = strings_to_vector(json_object_get(options, "header"));
	for (char **header = host->headers; *header; header++)
		if (!g_regex_match_simple("^[A-Za-z0-9_-]+:[^\r\n]+\\z", *header, 0, 0))
			return fail(err, EX_CONFIG,
			    "hosts.%s.header: write it as \"Name: value\", on one line",
			    typed);
	host->login = g_strdup(field_str(options, "login"));
	if (host->login && !login_check_name(host->login, err)) {
		g_prefix_error(err, "hosts.%s.login: ", typed);
		return false;
	}
	return read_address(host, typed, err);
}

void
hosts_normalise(json_t *parent)
{
	json_t *hosts = json_object_get(parent, "hosts");
	if (!hosts || json_is_null(hosts))
		return;
	g_autoptr(json_t) list =
	    json_is_array(hosts) ? json_incref(hosts) : json_pack("[O]", hosts);
	g_autoptr(json_t) mapping = json_object();
	for (size_t i = 0; i < json_array_size(list); i++) {
		json_t *item = json_array_get(list, i);
		if (json_is_string(item))
			json_object_set_new(
			    mapping, json_string_value(item), json_null());
		else if (json_object_update(mapping, item) < 0)
			return;
	}
	const char *name;
	json_t *options;
	json_object_foreach(mapping, name, options)
		if (json_is_null(options))
			json_object_set_new(mapping, name, json_object());
	json_object_set(parent, "hosts", mapping);
}

GPtrArray *
hosts_parse(json_t *hosts, GError **err)
{
	g_autoptr(GPtrArray) parsed = g_ptr_array_new_with_free_func(host_free);
	const char *typed;
	json_t *options;
	json_object_foreach(hosts, typed, options)
		if (!add_host(parsed, typed, options, err))
			return NULL;
	return g_steal_pointer(&parsed);
}

const Host *
hosts_find(const GPtrArray *hosts, const char *name, int port)
{
	port = port < 0 ? HTTP_PORT : port;
	for (guint i = 0; i < hosts->len; i++) {
		const Host *host = hosts->pdata[i];
		bool usual = port == HTTP_PORT && host->port == HTTPS_PORT;
		if (g_ascii_strcasecmp(host->name, name) == 0 &&
		    (host->port == port || usual))
			return host;
	}
	return NULL;
}
