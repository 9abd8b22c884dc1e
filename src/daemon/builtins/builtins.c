#include "daemon/builtins/builtins.h"

const Builtin *const builtins[] = { &send_builtin, &silent_builtin, &ask_builtin,
	&wait_builtin, &schedule_builtin, &memory_builtin, &search_builtin,
	&fetch_builtin, &shell_builtin, &propose_tool_builtin, NULL };
