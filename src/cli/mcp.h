/*
 * mcp.h - a command's own connection to an MCP server, outside the daemon.
 */
#pragma once

#include "cli/cli.h"
#include "tools/tool.h"

/* Calls a pinned tool, and prints what the model would get. */
bool cli_try_mcp(Cli *cli, Tool *tool, const json_t *args, GError **err);

/* Every entry of tools/list, from the server that a pin names. */
json_t *cli_list_mcp(Cli *cli, Tool *tool, GError **err);
