/*
 * shell.c - the tool that runs a command line in the sandbox.
 *
 * It has no run(): tools/exec.c runs it as it does a tool of the desk's own.
 */
#include "daemon/tools/call.h"

/* clang-format off */
const Builtin shell_builtin = {
	.name = SHELL_TOOL,
	.description = "Run a sh command in your folder, with no network. It sees no other files unless `shared` (attachments too), which is external. Give other tools absolute paths.",
	.parameters = JSON_TEXT({
		"type": "object",
		"properties": {"command": {"type": "string", "maxLength": 30000}, "shared": {"type": "boolean"}},
		"required": ["command"]
	}),
	.risk = RISK_REVERSIBLE,
};
/* clang-format on */
