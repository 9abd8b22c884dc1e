/*
 * nightdesk login - list the OAuth logins, sign in, or renew one.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/id.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/login_redirect.h"
#include "cli/oauth.h"
#include "sys/login.h"
#include "tools/hosts.h"
#include "tools/tool.h"

static bool
list(const Cli *cli, bool as_json)
{
	g_autoptr(GPtrArray) names = secrets_logins(cli->root);
	g_autoptr(json_t) logins = json_array(), rows = json_array();
	for (guint i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];
		g_autoptr(json_t) login = login_load(cli->root, name, NULL);
		const char *state =
		    login_is_usable(cli->root, name, NULL) ? "ok" : "lapsed";
		const char *url = field_str(login, "url") ?: "";
		json_array_append_new(logins,
		    json_pack("{ss ss ss}", "name", name, "state", state, "url", url));
		json_array_append_new(rows, json_pack("[sss]", name, state, url));
	}
	if (as_json)
		cli_print_json(logins);
	else if (names->len)
		cli_print_columns(
		    (const char *[]){ "LOGIN", "STATE", "FOR", NULL }, rows);
	else
		fputs("No logins. 'nightdesk login NAME URL' makes one.\n", stderr);
	return true;
}

/* Unless issued is 0, a token of another time means that someone else has renewed it. */
static bool
renew(const Cli *cli, const char *name, Time issued, GError **err)
{
	/* Once the request has left, its answer may be the only copy of the login. */
	signal(SIGTERM, SIG_IGN);
	signal(SIGINT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	autoclose int lock = login_lock(cli->root, name, err);
	g_autoptr(json_t) login = lock < 0 ? NULL : login_load(cli->root, name, err);
	if (!login)
		return false;
	if (issued &&
	    (issued != field_int(login, "issued") || field_str(login, "lapsed")))
		return login_is_usable(cli->root, name, err);

	/* Saving it as it is shows that the disk will take the answer. */
	if (!login_save(cli->root, name, login, err))
		return false;
	g_autoptr(json_t) grant = json_pack("{ss ss}", "grant_type", "refresh_token",
	    "refresh_token", field_str(login, "refresh_token"));
	g_autoptr(GError) problem = NULL;
	if (!grant)
		fail(&problem, EX_NOPERM, "the provider gave no refresh token");
	else
		oauth_redeem(login, grant, &problem);
	if (problem) {
		g_autoptr(Secrets) secrets = secrets_load(cli->root);
		g_autofree char *why = secrets_redact(secrets, problem->message);
		if (error_status(problem) != EX_NOPERM || (!grant && !issued))
			return fail(err, error_status(problem), "%s", why);
		field_set_str(login, "lapsed", why);
	}
	return login_save(cli->root, name, login, err) &&
	    login_is_usable(cli->root, name, err);
}

/* The address of the MCP server of this name, or of a tool's host that has this login. */
static char *
find_url(const Cli *cli, const char *name)
{
	g_autoptr(GPtrArray) names = tool_names(cli->root);
	for (guint i = 0; i < names->len; i++) {
		g_autoptr(Tool) tool = tool_load(cli->path, names->pdata[i], NULL);
		if (tool && field_is(tool->mcp, "server", name) &&
		    field_str(tool->mcp, "url"))
			return g_strdup(field_str(tool->mcp, "url"));
		for (guint j = 0; tool && j < tool->hosts->len; j++) {
			const Host *host = tool->hosts->pdata[j];
			if (g_strcmp0(host->login, name) == 0)
				return host_url(host);
		}
	}
	return NULL;
}

static char *
pkce_challenge(const char *verifier)
{
	guint8 digest[32];
	gsize size = sizeof digest;
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	g_checksum_update(sum, (const guchar *)verifier, -1);
	g_checksum_get_digest(sum, digest, &size);
	char *text = g_base64_encode(digest, size);
	text[strcspn(text, "=")] = '\0';
	return g_strdelimit(g_strdelimit(text, "+", '-'), "/", '_');
}

static void
invite(const json_t *login, const char *redirect, const char *state, const char *verifier)
{
	g_autofree char *challenge = pkce_challenge(verifier);
	g_autoptr(json_t) fields =
	    json_pack("{ss ss ss ss ss ss ss* ss*}", "response_type", "code", "client_id",
	        field_str(login, "client_id"), "redirect_uri", redirect, "state", state,
	        "code_challenge", challenge, "code_challenge_method", "S256", "scope",
	        field_str(login, "scope"), "resource", field_str(login, "resource"));
	g_autofree char *query = oauth_form(fields);
	const char *url = field_str(login, "authorize_url");
	printf("Open this in a browser, and sign in:\n\n%s%c%s\n\n"
	       "On another machine, the browser ends at a page that it cannot load.\n"
	       "Paste that page's address here.\n",
	    url, strchr(url, '?') ? '&' : '?', query);
	fflush(stdout);
}

static bool
authorize(json_t *login, GError **err)
{
	g_autofree char *state = id_random(32), *verifier = id_random(64);
	g_autoptr(Redirect) redirect =
	    redirect_new((int)field_int(login, "port"), state, err);
	if (!redirect ||
	    (!field_str(login, "client_id") &&
	        !oauth_register(login, redirect_uri(redirect), err)))
		return false;
	invite(login, redirect_uri(redirect), state, verifier);
	GHashTable *query = redirect_wait(redirect, err);
	if (!query)
		return false;

	const char *from = g_hash_table_lookup(query, "iss");
	if (from && field_str(login, "issuer") && !field_is(login, "issuer", from))
		return fail(err, EX_PROTOCOL,
		    "the answer is from another provider than %s",
		    field_str(login, "issuer"));
	const char *code = g_hash_table_lookup(query, "code");
	if (!code) {
		g_autofree char *why = text_line(g_hash_table_lookup(query, "error_description")
		        ?: g_hash_table_lookup(query, "error") ?: "no code", 300);
		return fail(err, EX_NOPERM, "the provider did not sign you in: %s", why);
	}
	g_autoptr(json_t) grant =
	    json_pack("{ss ss ss ss}", "grant_type", "authorization_code", "code", code,
	        "redirect_uri", redirect_uri(redirect), "code_verifier", verifier);
	return oauth_redeem(login, grant, err);
}

/* The owner's settings, with the client's secret in place of its name, and the
 * provider's. */
static json_t *
prepare(const Cli *cli, json_t *given, const json_t *old, GError **err)
{
	g_autoptr(json_t) login = json_copy(given);
	json_object_set(login, "given", given);
	g_autoptr(Secrets) secrets = secrets_load(cli->root);
	const char *name = field_str(given, "client_secret");
	const char *secret = name ? secrets_get(secrets, name, NULL) : NULL;
	if (name && !secret) {
		fail(err, EX_CONFIG,
		    "--client-secret takes the name of a secret; set one with 'nightdesk secret set NAME'");
		return NULL;
	}
	field_set_str(login, "client_secret", secret);
	if (!oauth_check_url(field_str(login, "url"), err) ||
	    (!field_str(given, "token_url") && !oauth_discover(login, err)) ||
	    !oauth_check_url(field_str(login, "authorize_url") ?: "", err) ||
	    !oauth_check_url(field_str(login, "token_url") ?: "", err))
		return NULL;

	/* The client's secret is for one provider, and the server may now name another.
	 */
	if (secret && json_equal(given, json_object_get(old, "given")) &&
	    !field_is(old, "token_url", field_str(login, "token_url"))) {
		fail(err, EX_CONFIG,
		    "the provider is now at %s; if that is right, remove the login and sign in anew",
		    field_str(login, "token_url"));
		return NULL;
	}
	return g_steal_pointer(&login);
}

/* given holds the options. Those of the last time count too, while the host is the same.
 */
static bool
sign_in(const Cli *cli, const char *name, json_t *given, GError **err)
{
	g_autoptr(json_t) old = login_load(cli->root, name, NULL);
	g_autofree char *url =
	    cli->argc > 1 ? g_strdup(cli->argv[1]) : find_url(cli, name);
	bool same = !url || login_covers(old, url);
	if (url && (cli->argc > 1 || !same))
		field_set_str(given, "url", url);
	if (same)
		json_object_update_missing(given, json_object_get(old, "given"));
	if (!field_str(given, "url"))
		return fail(err, EX_USAGE,
		    "no MCP server is named %s, and no tool's host has 'login: %s'; give the address: nightdesk login %s URL",
		    name, name, name);
	if (!field_str(given, "authorize_url") != !field_str(given, "token_url"))
		return fail(err, EX_USAGE, "--authorize-url and --token-url go together");

	g_autoptr(json_t) login = prepare(cli, given, old, err);
	if (!login || !authorize(login, err))
		return false;
	autoclose int lock = login_lock(cli->root, name, err);
	if (lock < 0 || !login_save(cli->root, name, login, err))
		return false;
	printf("Signed in to %s as the login %s.\n", field_str(login, "url"), name);
	if (!field_str(login, "refresh_token") && field_int(login, "renew_at"))
		report(
		    "the provider gave no refresh token, so this login will lapse; see nightdesk-login(7)");
	return true;
}

bool
cmd_login(Cli *cli, GError **err)
{
	gboolean as_json = FALSE, renewing = FALSE;
	gint64 issued = 0;
	int port = 0;
	g_autofree char *issuer = NULL, *id = NULL, *secret = NULL, *scope = NULL,
	                *authorize_url = NULL, *token_url = NULL;
	const GOptionEntry options[] = {
		{ "scope", 0, 0, G_OPTION_ARG_STRING, &scope,
		    "What to ask for; else what the server names", "'SCOPE...'" },
		{ "client-id", 0, 0, G_OPTION_ARG_STRING, &id,
		    "A client that you have registered", "ID" },
		{ "client-secret", 0, 0, G_OPTION_ARG_STRING, &secret,
		    "The name of the secret that holds its password", "NAME" },
		{ "port", 0, 0, G_OPTION_ARG_INT, &port,
		    "Redirect to http://127.0.0.1:PORT/callback", "PORT" },
		{ "issuer", 0, 0, G_OPTION_ARG_STRING, &issuer,
		    "The provider, if the server names none", "URL" },
		{ "authorize-url", 0, 0, G_OPTION_ARG_STRING, &authorize_url,
		    "For a provider without metadata", "URL" },
		{ "token-url", 0, 0, G_OPTION_ARG_STRING, &token_url, "The same", "URL" },
		{ "renew", 0, 0, G_OPTION_ARG_NONE, &renewing,
		    "Renew the token now, without signing in", NULL },
		{ "issued", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_INT64, &issued, NULL,
		    NULL },
		CLI_JSON_OPTION(&as_json),
		{ 0 },
	};
	if (!cli_open(cli, options, 0, 2, err))
		return false;
	if (!cli->argc)
		return list(cli, as_json);
	const char *name = cli->argv[0];
	if (!login_check_name(name, err))
		return false;
	if (renewing)
		return renew(cli, name, issued, err);
	if (port < 0 || port > G_MAXUINT16)
		return fail(err, EX_USAGE, "--port is a number from 1 to 65535");
	g_autoptr(json_t) given =
	    json_pack("{ss* ss* ss* ss* ss* ss* so*}", "issuer", issuer, "client_id", id,
	        "client_secret", secret, "scope", scope, "authorize_url", authorize_url,
	        "token_url", token_url, "port", port ? json_integer(port) : NULL);
	return sign_in(cli, name, given, err);
}
