/*
 * mcp_options.h - what `mcp add` is told about a server, as front matter.
 */
#pragma once

#include "cli/cli.h"

typedef struct {
	GStrv read, write, hosts, env, headers;
	GStrv only;  /* the tools to pin; all if NULL */
	GStrv risks; /* the rules of mcp_risks.h */
	gboolean unconfined;
	gboolean json;
} McpOptions;

void mcp_options_clear(McpOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(McpOptions, mcp_options_clear)

/* cli_open(), with these options. */
bool mcp_options_parse(Cli *cli, McpOptions *options, GError **err);

/* Only the keys that were given. target is a URL or a command, and may be empty. */
json_t *mcp_options_front(
    const McpOptions *options, char **target, int count, GError **err);
