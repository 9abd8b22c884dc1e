/*
 * shell.c - the tool that runs a command line in the sandbox.
 *
 * It has no run(): tools/exec.c runs it as it does a tool of the desk's own.
 */
#include "daemon/tools/call.h"

/* clang-format off */
const Builtin shell_builtin = {
	.name = SHELL_TOOL,
	.description = "Run a sh command in a sandbox with no network. Only work/ keeps files. It starts there, so write ./x for work/x.",
	.parameters = JSON_TEXT({
		"type": "object",
		"properties": {"command": {"type": "string", "maxLength": 30000}},
		"required": ["command"]
	}),
	.risk = RISK_REVERSIBLE,
};
/* clang-format on */
