/*
 * shell.c - the tool that runs a command line in the sandbox.
 *
 * It has no run(): tools/exec.c runs it as it does a tool of the desk's own.
 */
#include "base/text.h"
#include "daemon/tools/folders.h"
#include "daemon/tools/shell_exec.h"

static bool
check(const Call *call, GError **err)
{
	if (text_is_blank(field_str(call->args, "command")) ==
	    text_is_blank(field_str(call->args, "cancel")))
		return fail(
		    err, EX_DATAERR, "Give either a command, or a job to cancel.");
	return shell_check_network(call->desk, call->args, err);
}

/* The folder's labels count too: a command may run or send what lies there. */
static void
assess(const Call *call, Assessment *assessment)
{
	if (!shell_is_networked(call->args))
		return;
	g_autoptr(WorkFile) folder = folders_locate(call, ".", NULL);
	bool private = call->private || !folder || folder->private;
	if (call->tainted && private)
		assessment->concern =
		    "this thread has read both private text and outside content, and the command uses the network";
	else if (call->tainted)
		assessment->concern =
		    "this thread has read outside content, and the command uses the network";
	else if (!folder || folder->tainted)
		assessment->concern =
		    "its folder holds outside content, and the command uses the network";
	assessment->network = assessment->concern && !private;
}

/* clang-format off */
const Builtin shell_builtin = {
	.name = SHELL_TOOL,
	.description = "Run a sh command in your folder, offline unless `network`. Skills' scripts run. It sees no other files unless `shared` (attachments too), which is external. Give other tools absolute paths. `background` starts a long job, whose end wakes you; `cancel` ends one.",
	.parameters = JSON_TEXT({
		"type": "object",
		"properties": {"command": {"type": "string", "maxLength": 30000}, "shared": {"type": "boolean"},
			"network": {"type": "boolean"}, "background": {"type": "boolean"}, "cancel": {"type": "string"}}
	}),
	.risk = RISK_REVERSIBLE,
	.check = check,
	.assess = assess,
};
/* clang-format on */
