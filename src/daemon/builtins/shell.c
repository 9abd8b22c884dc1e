/*
 * shell.c - the tool that runs a command line in the sandbox.
 *
 * It has no run(): tools/exec.c runs it as it does a tool of the desk's own.
 */
#include "base/text.h"
#include "daemon/tools/call.h"

static bool
check(const Call *call, GError **err)
{
	return text_is_blank(field_str(call->args, "command")) !=
	    text_is_blank(field_str(call->args, "cancel")) ||
	    fail(err, EX_DATAERR, "Give either a command, or a job to cancel.");
}

/* clang-format off */
const Builtin shell_builtin = {
	.name = SHELL_TOOL,
	.description = "Run a sh command in your folder, with no network. Skills' scripts run. It sees no other files unless `shared` (attachments too), which is external. Give other tools absolute paths. `background` starts a long job, whose end wakes you; `cancel` ends one.",
	.parameters = JSON_TEXT({
		"type": "object",
		"properties": {"command": {"type": "string", "maxLength": 30000}, "shared": {"type": "boolean"},
			"background": {"type": "boolean"}, "cancel": {"type": "string"}}
	}),
	.risk = RISK_REVERSIBLE,
	.check = check,
};
/* clang-format on */
