/*
 * quiesce.h - have the daemon step aside, for a command that needs a still desk.
 *
 * The command locks .nightdesk-format and orders the daemon to close the desk. The
 * daemon works on until no tool is running, and needs that lock to open the desk again.
 */
#pragma once

#include "cli/cli.h"

/* No daemon has the desk, or can get it, until the returned descriptor is closed. */
int cli_quiesce(Cli *cli, GError **err);
