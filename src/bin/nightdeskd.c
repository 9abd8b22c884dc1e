/*
 * nightdeskd - the daemon, and the commands that need its libraries.
 */
#include "cli/command.h"
#include "cli/commands.h"

static const Runner runners[] = {
	{ "add", cmd_add },
	{ "doctor", cmd_doctor },
	{ "forget", cmd_forget },
	{ "hook", cmd_hook },
	{ "import", cmd_import },
	{ "init", cmd_init },
	{ "log", cmd_log },
	{ "login", cmd_login },
	{ "mcp", cmd_mcp },
	{ "page", cmd_page },
	{ "run", cmd_run },
	{ "search", cmd_search },
	{ "serve", cmd_serve },
	{ "show", cmd_show },
	{ "tool", cmd_tool },
	{ "why", cmd_why },
	{ 0 },
};

int
main(int argc, char **argv)
{
	return command_main(argc, argv, runners);
}
