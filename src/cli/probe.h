/*
 * probe.h - find out whether a running daemon hears, and can commit.
 */
#pragma once

#include "cli/cli.h"

/* Gives it an order that does nothing. True also if no daemon has the desk. */
bool cli_probe_daemon(Cli *cli, GError **err);
