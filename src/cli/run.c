/*
 * run.c - `nightdesk run`.
 */
#include <stdio.h>

#include "base/file.h"
#include "base/layout.h"
#include "cli/commands.h"
#include "cli/ticker.h"
#include "daemon/main/loop.h"

/* Prints the count of unread messages only to a terminal, so cron sends no mail. */
static bool
run_once(const Cli *cli, GError **err)
{
	Ticker *ticker = ticker_begin("working");
	bool done = desk_run(cli->path, true, 0, err);
	ticker_end(ticker);
	if (!done || !cli_is_watched())
		return done;
	g_autoptr(GPtrArray) unread = file_list(cli->root, OUTBOX_DIR "/new");
	g_autofree char *nightdesk = cli_invocation(cli);
	if (unread->len)
		printf("%u unread; see '%s read'.\n", unread->len, nightdesk);
	return true;
}

bool
cmd_run(Cli *cli, GError **err)
{
	gboolean once = FALSE;
	g_autofree char *idle = NULL;
	const GOptionEntry options[] = {
		{ "once", 0, 0, G_OPTION_ARG_NONE, &once,
		    "Do all that is due, commit it, and exit", NULL },
		{ "idle", 0, 0, G_OPTION_ARG_STRING, &idle,
		    "Exit after so long without work, as a worker of serve does",
		    "DURATION" },
		{ 0 },
	};
	GTimeSpan span = 0;
	return cli_open(cli, options, 0, 0, err) &&
	    (!idle || duration_parse(idle, &span, err)) &&
	    (once && !idle ? run_once(cli, err)
	                   : desk_run(cli->path, once, idle ? MAX(span, 1) : 0, err));
}
