/*
 * shell.h - run a command line in the sandbox: work/ writable, no home, no network.
 */
#pragma once

#include "desk/desk.h"
#include "sys/spawn.h"

/* As spawn_start(). The output is raw: outside content, neither decoded nor redacted. */
Child *shell_start(
    Desk *desk, const char *command, GTimeSpan timeout, SpawnDone *done, void *data);
