/*
 * shell_exec.h - run a command line in the sandbox: work/ writable, no home, no network.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "sys/spawn.h"
#include "tools/tool.h"

/* As spawn_start(). The output is raw: outside content, neither decoded nor redacted. */
Child *shell_start(
    Desk *desk, const char *command, GTimeSpan timeout, SpawnDone *done, void *data);

/* Checks sandbox:, which widens what such commands see. */
bool shell_check(Config *config, GError **err);

/* For the model: the shell's time limit, and what it sees beyond its folder. */
char *shell_describe(const Desk *desk, const char *work);

/* The shell builtin, declared as any tool would be, so that it runs as one. */
Tool *shell_tool(const Desk *desk);
bool shell_is(const Tool *tool);
