/*
 * process.h - start the process that a SpawnRequest asks for. spawn.c follows it.
 *
 * It is the shim, within bubblewrap unless it is unconfined, in a session of its own.
 */
#pragma once

#include "sys/shim.h"
#include "sys/spawn.h"

/* fds become its descriptors 0 to SHIM_FD, and it gets no others. */
bool process_start(
    const SpawnRequest *request, const int fds[SHIM_FD + 1], pid_t *pid, GError **err);
