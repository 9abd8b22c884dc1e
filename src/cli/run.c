/*
 * run.c - `nightdesk run`.
 */
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "desk/desk.h"

/* Root's files would lock the owner out, and the owner's tools must not run as root. */
static bool
become_owner(const Cli *cli, GError **err)
{
	struct stat desk;
	if (geteuid() != 0 || fstat(cli->root, &desk) < 0 || desk.st_uid == 0)
		return true;
	return (setgroups(0, NULL) == 0 && setgid(desk.st_gid) == 0 &&
	           setuid(desk.st_uid) == 0) ||
	    fail_errno(err, "become the owner of %s", cli->path);
}

bool
cmd_run(Cli *cli, GError **err)
{
	gboolean once = FALSE;
	const GOptionEntry options[] = {
		{ "once", 0, 0, G_OPTION_ARG_NONE, &once,
		    "Do all that is due, commit it, and exit", NULL },
		{ 0 },
	};
	return cli_open(cli, options, 0, 0, err) && become_owner(cli, err) &&
	    desk_run(cli->path, once, err);
}
