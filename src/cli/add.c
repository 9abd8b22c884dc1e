/*
 * add.c - nightdesk add: lay skills into a desk.
 */
#include "cli/add_skills.h"
#include "cli/commands.h"

bool
cmd_add(Cli *cli, GError **err)
{
	gboolean yes = FALSE;
	const GOptionEntry options[] = {
		{ "yes", 'y', 0, G_OPTION_ARG_NONE, &yes, "Add without asking", NULL },
		{ 0 },
	};
	return cli_open(cli, options, 1, 1, err) &&
	    add_skills(cli, cli->argv[0], yes, err);
}
