/*
 * nightdesk - the commands that only read and drop files.
 */
#include "cli/command.h"
#include "cli/commands.h"

static const Runner runners[] = {
	{ "answer", cmd_answer },
	{ "approve", cmd_approve },
	{ "backup", cmd_backup },
	{ "cancel", cmd_cancel },
	{ "chat", cmd_chat },
	{ "confirm", cmd_confirm },
	{ "new", cmd_new },
	{ "pause", cmd_pause },
	{ "pending", cmd_pending },
	{ "read", cmd_read },
	{ "reject", cmd_reject },
	{ "restore", cmd_restore },
	{ "resume", cmd_resume },
	{ "retry", cmd_retry },
	{ "secret", cmd_secret },
	{ "send", cmd_send },
	{ "status", cmd_status },
	{ "timers", cmd_timers },
	{ 0 },
};

int
main(int argc, char **argv)
{
	return command_main(argc, argv, runners);
}
