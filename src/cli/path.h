/*
 * path.h - a file that a person names on the command line.
 */
#pragma once

#include "cli/cli.h"

/* Its path within the desk, from that, or from what the shell completed. */
char *cli_path_in_desk(const Cli *cli, const char *given, GError **err);
