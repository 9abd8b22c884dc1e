/*
 * nightdesk-chat - `chat` at a terminal. It is apart so that only it loads readline.
 */
#include "cli/command.h"
#include "cli/commands.h"

static const Runner runners[] = {
	{ "chat", cmd_chat_at_terminal },
	{ 0 },
};

int
main(int argc, char **argv)
{
	return command_main(argc, argv, runners);
}
