#include "web/access.h"

#include <string.h>

#include "base/error.h"
#include "web/endpoint.h"

/* clang-format off */
static const char page_schema[] = JSON_TEXT({
	"type": "object",
	"additionalProperties": false,
	"properties": {"url": {"type": "string"}}
});
/* clang-format on */

static GUri *
parse_url(const char *url)
{
	g_autoptr(GUri) uri =
	    url ? g_uri_parse(url, G_URI_FLAGS_SCHEME_NORMALIZE, NULL) : NULL;
	bool plain = uri && g_uri_get_host(uri) && *g_uri_get_host(uri) &&
	    !g_uri_get_userinfo(uri) && !g_uri_get_query(uri) &&
	    !g_uri_get_fragment(uri) &&
	    g_strv_contains(
	        (const char *[]){ "http", "https", NULL }, g_uri_get_scheme(uri));
	return plain ? g_steal_pointer(&uri) : NULL;
}

static const char *
public_url(const Config *config)
{
	return field_str(config_get(config, "page"), "url");
}

bool
access_check(Config *config, GError **err)
{
	if (!yaml_check(config->yaml, "listen", JSON_TEXT({ "type" : "string" }), err) ||
	    !yaml_check(config->yaml, "page", page_schema, err))
		return false;
	const char *listen = field_str(config->yaml->root, "listen");
	if (listen && !endpoint_parse(listen, &(Endpoint){ 0 }, err)) {
		g_prefix_error(err, "listen: ");
		return yaml_blame(config->yaml, err);
	}
	g_autoptr(GUri) uri = parse_url(public_url(config));
	if (uri || !public_url(config))
		return true;
	fail(err, EX_CONFIG,
	    "page.url: not a plain URL, such as https://desk.example.org/");
	return yaml_blame(config->yaml, err);
}

char *
access_url(const Config *config)
{
	const char *listen = field_str(config->yaml->root, "listen");
	const char *url = public_url(config);
	Endpoint endpoint;
	if (!listen || !endpoint_parse(listen, &endpoint, NULL))
		return NULL;
	return url ? g_strconcat(url, g_str_has_suffix(url, "/") ? "" : "/", NULL)
	           : endpoint_url(&endpoint);
}

char *
access_secret(const char *approver)
{
	return g_strjoin(".", "PAGE_TOKEN", approver, NULL);
}

/* The Host header as a URL, or NULL. */
static GUri *
parse_host(const Incoming *incoming)
{
	g_autofree char *url =
	    g_strconcat("http://", incoming_header(incoming, "Host"), NULL);
	return parse_url(url);
}

static bool
is_host(GUri *uri, const char *name)
{
	return g_ascii_strcasecmp(g_uri_get_host(uri), name) == 0;
}

static bool
is_literal(GUri *host)
{
	return host &&
	    (g_hostname_is_ip_address(g_uri_get_host(host)) ||
	        is_host(host, "localhost"));
}

bool
access_knows_host(const Config *config, const Incoming *incoming)
{
	g_autoptr(GUri) host = parse_host(incoming);
	g_autoptr(GUri) public = parse_url(public_url(config));
	return is_literal(host) ||
	    (host && public && is_host(host, g_uri_get_host(public)));
}

static bool
are_same_origin(GUri *a, GUri *b)
{
	return a && b && g_str_equal(g_uri_get_scheme(a), g_uri_get_scheme(b)) &&
	    is_host(a, g_uri_get_host(b)) && g_uri_get_port(a) == g_uri_get_port(b);
}

bool
access_is_own_origin(const Config *config, const Incoming *incoming)
{
	g_autoptr(GUri) origin = parse_url(incoming_header(incoming, "Origin"));
	g_autoptr(GUri) host = parse_host(incoming);
	g_autoptr(GUri) public = parse_url(public_url(config));
	return are_same_origin(origin, public) ||
	    (is_literal(host) && are_same_origin(origin, host));
}

/* Whether it comes from this machine, and by all signs not through a proxy. */
static bool
is_local(const Incoming *incoming)
{
	g_autoptr(GUri) host = parse_host(incoming);
	return incoming->local && is_literal(host) &&
	    !incoming_header(incoming, "Forwarded") &&
	    !incoming_header(incoming, "X-Forwarded-For") &&
	    !incoming_header(incoming, "X-Real-IP");
}

bool
access_allows_metrics(const Incoming *incoming, const char *token)
{
	return token ? matches_secret(incoming_bearer(incoming), token)
	             : is_local(incoming);
}

Answer
access_refuse_metrics(void)
{
	return answer_with(
	    answer_text(401, "send the secret " METRICS_SECRET " as a bearer token"),
	    "WWW-Authenticate", "Bearer");
}
