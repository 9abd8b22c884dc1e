/*
 * builtins.h - the tools that every desk has. Each has a file in this folder.
 */
#pragma once

#include "daemon/tools/call.h"

extern const Builtin ask_builtin, fetch_builtin, memory_builtin, propose_tool_builtin,
    schedule_builtin, search_builtin, send_builtin, shell_builtin, silent_builtin,
    wait_builtin;

/* In the order in which the model is offered them, ending in NULL. */
extern const Builtin *const builtins[];
