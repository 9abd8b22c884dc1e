/*
 * run.c - `nightdesk run`.
 */
#include "cli/commands.h"
#include "desk/desk.h"

bool
cmd_run(Cli *cli, GError **err)
{
	gboolean once = FALSE;
	const GOptionEntry options[] = {
		{ "once", 0, 0, G_OPTION_ARG_NONE, &once,
		    "Do all that is due, commit it, and exit", NULL },
		{ 0 },
	};
	return cli_open(cli, options, 0, 0, err) && cli_become_owner(cli, err) &&
	    desk_run(cli->path, once, err);
}
