/*
 * page.c - `nightdesk page`: a person's link, whose token is made on first use.
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "approvals/approvers.h"
#include "base/file.h"
#include "base/id.h"
#include "base/secrets.h"
#include "cli/commands.h"
#include "store/store.h"
#include "web/access.h"

/* In characters of five bits each. */
#define TOKEN_LENGTH 32

static char *
token_of(const Cli *cli, const char *secret, const char *path, bool renew, GError **err)
{
	g_autoptr(Secrets) secrets = secrets_load(cli->root);
	const char *known =
	    file_exists(cli->root, path) ? secrets_get(secrets, secret, NULL) : NULL;
	if (!renew && known && strlen(known) >= SHORTEST_TOKEN)
		return g_strdup(known);
	g_autofree char *token = id_random(TOKEN_LENGTH);
	return secrets_save(cli->root, secret, token, err) ? g_steal_pointer(&token)
	                                                   : NULL;
}

static char *
page_url(const Cli *cli, const char *approver, GError **err)
{
	g_autoptr(Config) config = config_load(cli->root, err);
	if (!config || !access_check(config, err) || !approvers_check(config, err))
		return NULL;
	if (approver && !approvers_person(config, approver)) {
		fail(err, EX_NOUSER,
		    "%s is not under approvers: in " CONFIG_FILE
		    "; add '%s: {page: true}' there",
		    approver, approver);
		return NULL;
	}
	char *url = access_url(config);
	if (!url)
		fail(err, EX_CONFIG,
		    "the page is off; add 'listen: 127.0.0.1:8787' to " CONFIG_FILE);
	return url;
}

bool
cmd_page(Cli *cli, GError **err)
{
	gboolean renew = FALSE, revoke = FALSE;
	const GOptionEntry options[] = {
		{ "new", 0, 0, G_OPTION_ARG_NONE, &renew,
		    "Make a new link; the old one stops working", NULL },
		{ "revoke", 0, 0, G_OPTION_ARG_NONE, &revoke,
		    "Stop the link from working", NULL },
		{ 0 },
	};
	if (!cli_open(cli, options, 0, 1, err))
		return false;
	const char *approver =
	    cli->argc && !g_str_equal(cli->argv[0], OWNER) ? cli->argv[0] : NULL;
	if (approver && strchr(approver, '/'))
		return fail(err, EX_USAGE, "'%s' is not an approver's name", approver);
	g_autofree char *secret = access_secret(approver);
	g_autofree char *path = g_build_filename("secrets", secret, NULL);
	if (revoke && !file_exists(cli->root, path))
		return fail(err, EX_NOINPUT, "%s has no link, so there is none to revoke",
		    approver ?: "the owner");
	if (revoke)
		return unlinkat(cli->root, path, 0) == 0 ||
		    fail_errno(err, "remove %s", path);

	g_autofree char *url = page_url(cli, approver, err);
	g_autofree char *token = url ? token_of(cli, secret, path, renew, err) : NULL;
	if (!token)
		return false;
	g_autofree char *escaped = g_uri_escape_string(token, NULL, FALSE);
	printf("%s?token=%s\n", url, escaped);
	if (!store_is_leased(cli->root))
		report("the link works while 'nightdesk run' is running");
	return true;
}
