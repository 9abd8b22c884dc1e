#include "cli/oauth.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "sys/api_call.h"

#define TIMEOUT (30 * G_TIME_SPAN_SECOND)
/* A token is renewed this long before it expires, or after half its life. */
#define MARGIN G_TIME_SPAN_MINUTE
#define LONGEST_LIFE_SECONDS 1e9

typedef struct {
	bool done;
	long status;
	json_t *json;
	char *challenge; /* WWW-Authenticate */
	char *failure;   /* why it is no success, if it is none */
} Reply;

static void
reply_clear(Reply *reply)
{
	json_decref(reply->json);
	g_free(reply->challenge);
	g_free(reply->failure);
	*reply = (Reply){ 0 };
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reply, reply_clear)

static void
on_reply(const HttpResponse *response, void *data)
{
	g_autofree char *failure = api_failure(response);
	*(Reply *)data = (Reply){ true, response->status, api_answer(response),
		g_strdup(http_header(response, "www-authenticate")),
		text_line(failure, 200) };
}

/* A GET, or with a body a POST of that type. credentials is a header, or NULL. */
static Reply
ask(const char *url, const char *type, const char *body, const char *credentials)
{
	g_autoptr(Http) http = http_new();
	g_autoptr(GBytes) bytes = body ? bytes_take_text(g_strdup(body)) : NULL;
	g_autofree char *content = type ? http_header_line("Content-Type: ", type) : NULL;
	Reply reply = { 0 };
	http_start(http,
	    &(HttpRequest){ .url = url,
	        .headers = (const char *[]){ "Accept: application/json", content,
	            credentials, NULL },
	        .body = bytes,
	        .timeout = TIMEOUT,
	        .limit = MIB,
	        .done = on_reply,
	        .data = &reply });
	while (!reply.done)
		g_main_context_iteration(NULL, TRUE);
	return reply;
}

bool
oauth_check_url(const char *url, GError **err)
{
	g_autofree char *shown = text_line(url, 2 * KIB);
	if (!g_str_equal(shown, url) || strchr(url, ' ') ||
	    !g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, NULL, NULL, NULL))
		return fail(err, EX_DATAERR, "'%s' is not a URL", shown);
	return g_str_has_prefix(url, "https://") ||
	    (g_str_has_prefix(url, "http://") && http_is_loopback(url)) ||
	    fail(err, EX_DATAERR, "%s: a login needs https://, except on this machine",
	        url);
}

/* A parameter of a WWW-Authenticate header, or NULL. */
static char *
challenge_parameter(const char *challenge, const char *name)
{
	g_autofree char *pattern =
	    g_strdup_printf("(?:^|[ ,])%s *= *(?|\"([^\"]*)\"|([^ ,]+))", name);
	g_auto(GStrv) parts = g_regex_split_simple(
	    pattern, challenge ?: "", G_REGEX_CASELESS | G_REGEX_RAW, 0);
	return g_strv_length(parts) > 1 ? g_strdup(parts[1]) : NULL;
}

/* A checked URL without its path; and in *path that, without a last slash. */
static char *
split_url(const char *url, char **path)
{
	const char *host = strstr(url, "://") + strlen("://");
	const char *rest = host + strcspn(host, "/?#");
	size_t length = strcspn(rest, "?#");
	*path = g_strndup(rest, length - (length && rest[length - 1] == '/'));
	return g_strndup(url, rest - url);
}

/* The first document at these URLs that has this member, or NULL. */
static json_t *
first_document(const json_t *urls, const char *member)
{
	for (size_t i = 0; i < json_array_size(urls); i++) {
		g_auto(Reply) reply =
		    ask(json_string_value(json_array_get(urls, i)), NULL, NULL, NULL);
		if (reply.status == 200 && json_object_get(reply.json, member))
			return json_incref(reply.json);
	}
	return NULL;
}

static void
add_url(json_t *urls, const char *origin, const char *middle, const char *end)
{
	g_autofree char *url = g_strconcat(origin, middle, end, NULL);
	strings_add(urls, url);
}

/* Whether url is base, or lies below it. */
static bool
is_within(const char *url, const char *base)
{
	size_t length = strlen(base) - g_str_has_suffix(base, "/");
	return length && g_ascii_strncasecmp(url, base, length) == 0 &&
	    strchr("/?", url[length]) && strstr(base, "://");
}

/* A server that names no provider is taken for its own, as MCP had it in 2025. */
static bool
discover_issuer(json_t *login, GError **err)
{
	const char *url = field_str(login, "url");
	g_auto(Reply) reply = ask(url, NULL, NULL, NULL);
	if (!reply.status)
		return fail(err, EX_UNAVAILABLE, "%s: %s", url, reply.failure);
	if (reply.status == 405 || reply.status == 406) {
		reply_clear(&reply);
		reply = ask(url, "application/json",
		    JSON_TEXT({ "jsonrpc" : "2.0", "id" : 1, "method" : "ping" }), NULL);
	}
	g_autofree char *named =
	    challenge_parameter(reply.challenge, "resource_metadata");
	g_autofree char *path = NULL, *origin = split_url(url, &path);
	g_autoptr(json_t) urls = json_array();
	if (named && oauth_check_url(named, NULL))
		strings_add(urls, named);
	add_url(urls, origin, "/.well-known/oauth-protected-resource", path);
	add_url(urls, origin, "/.well-known/oauth-protected-resource", "");
	g_autoptr(json_t) metadata = first_document(urls, "authorization_servers");

	/* Else a server could have us fetch, and hand it, a token for another. */
	const char *resource = field_str(metadata, "resource");
	if (resource && !is_within(url, resource) &&
	    !(!*path && is_within(resource, origin))) {
		g_autofree char *shown = text_line(resource, 200);
		return fail(err, EX_PROTOCOL,
		    "%s asks for a token for another server, %s", url, shown);
	}
	field_set_str(login, "resource", metadata ? resource ?: url : NULL);
	g_autofree char *wanted = challenge_parameter(reply.challenge, "scope");
	g_autofree char *all =
	    strings_join(json_object_get(metadata, "scopes_supported"), " ");
	if (!field_str(login, "scope") && (wanted || *all))
		field_set_str(login, "scope", wanted ?: all);
	const json_t *issuers = json_object_get(metadata, "authorization_servers");
	field_set_str(
	    login, "issuer", json_string_value(json_array_get(issuers, 0)) ?: origin);
	return true;
}

static bool
read_provider(json_t *login, const json_t *metadata, GError **err)
{
	const char *issuer = field_str(login, "issuer");
	const char *claimed = field_str(metadata, "issuer") ?: "";
	if (!is_within(issuer, claimed) || !is_within(claimed, issuer))
		return fail(
		    err, EX_PROTOCOL, "the metadata of %s names another issuer", issuer);
	const json_t *challenges =
	    json_object_get(metadata, "code_challenge_methods_supported");
	if (challenges && !strings_have(challenges, "S256"))
		return fail(err, EX_PROTOCOL, "%s does not offer PKCE with S256", issuer);

	field_set_str(login, "issuer", claimed);
	field_set_str(
	    login, "authorize_url", field_str(metadata, "authorization_endpoint"));
	field_set_str(login, "token_url", field_str(metadata, "token_endpoint"));
	field_set_str(
	    login, "register_url", field_str(metadata, "registration_endpoint"));
	const json_t *methods =
	    json_object_get(metadata, "token_endpoint_auth_methods_supported");
	field_set_flag(login, "public", strings_have(methods, "none"));
	field_set_str(login, "client_auth",
	    methods && !strings_have(methods, "client_secret_basic")
	        ? "client_secret_post"
	        : "client_secret_basic");
	/* Without this scope, many providers give no refresh token. */
	const char *scope = field_str(login, "scope");
	if (scope && !strstr(scope, "offline_access") &&
	    strings_have(json_object_get(metadata, "scopes_supported"), "offline_access"))
		json_object_set_new(
		    login, "scope", json_sprintf("%s offline_access", scope));
	return true;
}

bool
oauth_discover(json_t *login, GError **err)
{
	if (!field_str(login, "issuer") && !discover_issuer(login, err))
		return false;
	const char *issuer = field_str(login, "issuer");
	if (!oauth_check_url(issuer, err))
		return false;
	g_autofree char *path = NULL, *origin = split_url(issuer, &path);
	g_autoptr(json_t) urls = json_array();
	add_url(urls, origin, "/.well-known/oauth-authorization-server", path);
	add_url(urls, origin, "/.well-known/openid-configuration", path);
	add_url(urls, origin, path, "/.well-known/openid-configuration");
	g_autoptr(json_t) metadata = first_document(urls, "token_endpoint");
	if (!metadata)
		return fail(err, EX_UNAVAILABLE,
		    "no OAuth provider answers at %s; give --issuer, or --authorize-url and --token-url",
		    issuer);
	return read_provider(login, metadata, err);
}

bool
oauth_register(json_t *login, const char *redirect, GError **err)
{
	const char *url = field_str(login, "register_url");
	if (!url)
		return fail(err, EX_CONFIG,
		    "the provider registers no clients by itself; register one there, with the redirect %s, and give --client-id and --port",
		    redirect);
	if (!oauth_check_url(url, err))
		return false;
	g_autoptr(json_t) client = json_pack("{ss ss s[s] s[ss] s[s] ss ss*}",
	    "client_name", "nightdesk", "application_type", "native", "redirect_uris",
	    redirect, "grant_types", "authorization_code", "refresh_token",
	    "response_types", "code", "token_endpoint_auth_method",
	    field_bool(login, "public") ? "none" : field_str(login, "client_auth"),
	    "scope", field_str(login, "scope"));
	g_autofree char *body = json_to_text(client);
	g_auto(Reply) reply = ask(url, "application/json", body, NULL);
	if (reply.status / 100 != 2 || !field_str(reply.json, "client_id"))
		return fail(err, EX_UNAVAILABLE,
		    "%s did not register us: %s; register a client there, and give --client-id",
		    url, reply.failure);
	field_set_str(login, "client_id", field_str(reply.json, "client_id"));
	field_set_str(login, "client_secret", field_str(reply.json, "client_secret"));
	field_set_str(
	    login, "client_auth", field_str(reply.json, "token_endpoint_auth_method"));
	return true;
}

char *
oauth_form(json_t *fields)
{
	GString *form = g_string_new(NULL);
	const char *name;
	json_t *value;
	json_object_foreach(fields, name, value) {
		g_string_append_printf(form, "%s%s=", form->len ? "&" : "", name);
		g_string_append_uri_escaped(form, json_string_value(value), NULL, FALSE);
	}
	return g_string_free(form, FALSE);
}

/* Names the client in fields, or returns the header that does. */
static char *
identify_client(const json_t *login, json_t *fields)
{
	const char *id = field_str(login, "client_id");
	const char *secret = field_str(login, "client_secret");
	field_set_str(fields, "client_id", id);
	if (!secret || !field_is(login, "client_auth", "client_secret_basic")) {
		field_set_str(fields, "client_secret", secret);
		return NULL;
	}
	g_autoptr(GString) pair = g_string_new(NULL);
	g_string_append_c(g_string_append_uri_escaped(pair, id, NULL, FALSE), ':');
	g_string_append_uri_escaped(pair, secret, NULL, FALSE);
	g_autofree char *encoded = g_base64_encode((const guchar *)pair->str, pair->len);
	return http_header_line("Authorization: Basic ", encoded);
}

static void
take_tokens(json_t *login, const json_t *answer)
{
	field_set_str(login, "previous_token", field_str(login, "access_token"));
	field_set_str(login, "access_token", field_str(answer, "access_token"));
	field_set_str(login, "refresh_token", field_str(answer, "refresh_token"));
	const char *quoted = field_str(answer, "expires_in");
	double seconds =
	    quoted ? g_ascii_strtod(quoted, NULL) : field_num(answer, "expires_in");
	GTimeSpan life = seconds > 0
	    ? (GTimeSpan)(MIN(seconds, LONGEST_LIFE_SECONDS) * G_TIME_SPAN_SECOND)
	    : 0;
	GTimeSpan margin = field_str(login, "refresh_token") ? MIN(life / 2, MARGIN) : 0;
	Time now = g_get_real_time();
	json_object_set_new(login, "issued", json_integer(now));
	json_object_set_new(
	    login, "renew_at", json_integer(life ? now + life - margin : 0));
	json_object_del(login, "lapsed");
}

bool
oauth_redeem(json_t *login, json_t *grant, GError **err)
{
	field_set_str(grant, "resource", field_str(login, "resource"));
	g_autofree char *credentials = identify_client(login, grant);
	g_autofree char *form = oauth_form(grant);
	const char *url = field_str(login, "token_url");
	g_auto(Reply) reply =
	    ask(url, "application/x-www-form-urlencoded", form, credentials);
	if (reply.status / 100 == 2 &&
	    !text_is_blank(field_str(reply.json, "access_token"))) {
		take_tokens(login, reply.json);
		return true;
	}
	/* Only OAuth's own refusal is final: a gateway's error page is not. */
	const char *error = field_str(reply.json, "error");
	bool final = error && reply.status < 500 && reply.status != 408 &&
	    reply.status != 429 &&
	    !text_is_among(error, "temporarily_unavailable server_error slow_down");
	return fail(err, final ? EX_NOPERM : EX_TEMPFAIL, "%s: %s", url, reply.failure);
}
