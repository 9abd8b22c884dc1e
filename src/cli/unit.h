/*
 * unit.h - the systemd user unit that `init --service` writes.
 */
#pragma once

#include "cli/cli.h"

/* Writes it for this desk and this program, and says how to start it. */
bool unit_install(const Cli *cli, GError **err);
