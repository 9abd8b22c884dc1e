/*
 * when_tool.h - a when: that names a program of a tool: tools/NAME/PROGRAM [JSON].
 *
 * It runs with what the tool declares, so a condition can ask a server. No gate sees
 * it, and so the tool must be L0, which also means that it has a sandbox.
 */
#pragma once

#include "daemon/tools/private_files.h"
#include "sys/spawn.h"

bool when_names_tool(const char *command);

/*
 * Starts a when: of either form, or returns NULL. key is the same whenever one slot is
 * checked. The caller frees *files, which may be left NULL, once the program has ended.
 */
Child *when_start(Desk *desk, const char *command, const char *key, PrivateUse **files,
    SpawnDone *done, void *data, GError **err);
