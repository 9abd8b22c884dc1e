/*
 * silent.c - the tool by which a run ends with nothing to say.
 */
#include "daemon/tools/call.h"

static void
run_silent(Call *call)
{
	call_finish(call, &(Outcome){ .text = "Done." });
}

/* clang-format off */
const Builtin silent_builtin = {
	.name = "silent",
	.description = "End this run with nothing to say.",
	.parameters = JSON_TEXT({"type": "object", "properties": {}}),
	.run = run_silent,
};
/* clang-format on */
