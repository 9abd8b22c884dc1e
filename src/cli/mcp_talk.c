#include <stdio.h>

#include "base/text.h"
#include "cli/mcp.h"
#include "cli/ticker.h"
#include "daemon/tools/mcp_call.h"
#include "mcp/content.h"

#define MAX_TOOLS 1000

typedef struct {
	Secrets *secrets;
	Http *http;
	McpPeer *peer;
	json_t *result;
	GError *error;
} McpConnection;

static bool
connection_open(McpConnection *connection, const Cli *cli, Tool *tool, GError **err)
{
	connection->secrets = secrets_load(cli->root);
	connection->http = http_new();
	connection->peer = mcp_peer_new(tool, connection->secrets, connection->http, err);
	return connection->peer != NULL;
}

static void
connection_close(McpConnection *connection)
{
	if (connection->peer) {
		mcp_client_close(connection->peer->client);
		while (!mcp_client_is_closed(connection->peer->client))
			g_main_context_iteration(NULL, TRUE);
		mcp_peer_free(connection->peer);
	}
	http_free(connection->http);
	secrets_free(connection->secrets);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(McpConnection, connection_close)

static void
answered(const McpResponse *answer, void *data)
{
	McpConnection *connection = data;
	if (answer->result) {
		connection->result = json_incref(answer->result);
		secrets_redact_json(connection->secrets, connection->result);
		return;
	}
	g_autofree char *why = secrets_redact(connection->secrets, answer->error);
	fail(&connection->error, EX_UNAVAILABLE, "%s: %s",
	    field_str(connection->peer->tool->mcp, "server"), why);
}

/* Takes the question's params. */
static json_t *
ask(McpConnection *connection, McpRequestSpec spec, GError **err)
{
	spec.answered = answered;
	spec.data = connection;
	mcp_request(connection->peer->client, &spec);
	json_decref(spec.params);
	G_GNUC_UNUSED g_autoptr(Ticker) ticker = ticker_begin("waiting for the server");
	while (!connection->result && !connection->error)
		g_main_context_iteration(NULL, TRUE);
	if (connection->error)
		g_propagate_error(err, g_steal_pointer(&connection->error));
	return g_steal_pointer(&connection->result);
}

static char *
mention(const char *name, GBytes *bytes, G_GNUC_UNUSED void *data)
{
	return g_strdup_printf("[%s: %zu bytes]", name, g_bytes_get_size(bytes));
}

bool
cli_try_mcp(Cli *cli, Tool *tool, const json_t *args, GError **err)
{
	g_auto(McpConnection) connection = { 0 };
	if (!connection_open(&connection, cli, tool, err))
		return false;
	g_autoptr(json_t) result = ask(&connection, mcp_call_spec(tool, args), err);
	if (!result)
		return false;
	g_autofree char *text = mcp_content_text(result, mention, NULL);
	g_autofree char *plain = text_plain(text);
	puts(plain);
	cli->status = field_bool(result, "isError") ? 1 : EX_OK;
	return true;
}

json_t *
cli_list_mcp(Cli *cli, Tool *tool, GError **err)
{
	g_auto(McpConnection) connection = { 0 };
	if (!connection_open(&connection, cli, tool, err))
		return NULL;

	g_autoptr(json_t) tools = json_array();
	g_autofree char *cursor = NULL;
	for (int pages = 0; pages < MAX_TOOLS && json_array_size(tools) <= MAX_TOOLS;
	     pages++) {
		McpRequestSpec spec = {
			.method = "tools/list",
			.params = json_pack("{ss*}", "cursor", cursor),
			.timeout = tool->timeout,
		};
		g_autoptr(json_t) page = ask(&connection, spec, err);
		if (!page)
			return NULL;
		json_array_extend(tools, json_object_get(page, "tools"));
		g_free(cursor);
		cursor = g_strdup(field_str(page, "nextCursor"));
		if (!cursor && json_array_size(tools) <= MAX_TOOLS)
			return g_steal_pointer(&tools);
	}
	fail(err, EX_PROTOCOL, "the server's list goes on past %d tools or pages",
	    MAX_TOOLS);
	return NULL;
}
