/*
 * when_tool.h - a when: that names a program of a tool: tools/NAME/PROGRAM [JSON].
 *
 * It runs with what the tool declares, so a condition can ask a server. No gate sees
 * it, and so the tool must be L0, which also means that it has a sandbox.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "sys/spawn.h"

bool when_names_tool(const char *command);

/* Whether a when: of either form can read private notes. */
bool when_reads_private_notes(const Desk *desk, const char *command);

/* key is the same whenever one slot is checked. NULL if the program cannot be started. */
Child *when_tool_start(Desk *desk, const char *command, const char *key, SpawnDone *done,
    void *data, GError **err);
