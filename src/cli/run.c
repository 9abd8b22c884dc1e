/*
 * run.c - `nightdesk run`.
 */
#include "cli/commands.h"
#include "desk/desk.h"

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
	return cli_open(cli, options, 0, 0, err) && cli_become_owner(cli, err) &&
	    (!idle || duration_parse(idle, &span, err)) &&
	    desk_run(cli->path, once, idle ? MAX(span, 1) : 0, err);
}
