/*
 * mcp_call.h - call a pinned tool on its MCP server.
 *
 * Tools whose pins name the same server, with the same confinement, share one
 * process or session; a sandboxed process serves one folder of work/. It starts with the
 * first call, and ends when the desk is idle.
 */
#pragma once

#include "daemon/tools/call.h"
#include "mcp/client.h"
#include "tools/tool.h"

typedef struct McpCall McpCall;

/* Called once, never from within mcp_call(). The text is neither redacted nor cut. */
typedef void McpCalled(const Outcome *outcome, void *data);

/* The outcome is unknown if the tool's timeout passes, or the server is lost. hidden is
 * as in WorkView. */
McpCall *mcp_call(
    const Call *call, Tool *tool, const char *const *hidden, McpCalled *done, void *data);

/* done is not called. */
void mcp_call_cancel(McpCall *call);

/* The rest serves commands too, which have no Desk. */
typedef struct {
	McpClient *client;
	Tool *tool;
	Secrets *secrets;
	Http *http;
	char *folder; /* with private and hidden, its view of work/; may be NULL */
	bool private;
	GStrv hidden;
} McpPeer;

/* Checks the tool's mcp: key. Nothing is started until the first request. */
McpPeer *mcp_peer_new(Tool *tool, Secrets *secrets, Http *http, GError **err);
void mcp_peer_free(McpPeer *peer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(McpPeer, mcp_peer_free)

/* A tools/call, but for its callback. The caller unrefs params. */
McpRequestSpec mcp_call_spec(const Tool *tool, const json_t *args);
