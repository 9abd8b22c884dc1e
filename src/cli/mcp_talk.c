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
} Talk;

static bool
talk_begin(Talk *talk, const Cli *cli, Tool *tool, GError **err)
{
	talk->secrets = secrets_load(cli->root);
	talk->http = http_new();
	talk->peer = mcp_peer_new(tool, talk->secrets, talk->http, err);
	return talk->peer != NULL;
}

static void
talk_end(Talk *talk)
{
	if (talk->peer) {
		mcp_client_close(talk->peer->client);
		while (!mcp_client_is_closed(talk->peer->client))
			g_main_context_iteration(NULL, TRUE);
		mcp_peer_free(talk->peer);
	}
	http_free(talk->http);
	secrets_free(talk->secrets);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Talk, talk_end)

static void
answered(const McpResponse *answer, void *data)
{
	Talk *talk = data;
	if (answer->result) {
		talk->result = json_incref(answer->result);
		secrets_redact_json(talk->secrets, talk->result);
		return;
	}
	g_autofree char *why = secrets_redact(talk->secrets, answer->error);
	fail(&talk->error, EX_UNAVAILABLE, "%s: %s",
	    field_str(talk->peer->tool->mcp, "server"), why);
}

/* Takes the question's params. */
static json_t *
ask(Talk *talk, McpRequestSpec spec, GError **err)
{
	spec.answered = answered;
	spec.data = talk;
	mcp_request(talk->peer->client, &spec);
	json_decref(spec.params);
	G_GNUC_UNUSED g_autoptr(Ticker) ticker = ticker_begin("waiting for the server");
	while (!talk->result && !talk->error)
		g_main_context_iteration(NULL, TRUE);
	if (talk->error)
		g_propagate_error(err, g_steal_pointer(&talk->error));
	return g_steal_pointer(&talk->result);
}

static char *
mention(const char *name, GBytes *bytes, G_GNUC_UNUSED void *data)
{
	return g_strdup_printf("[%s: %zu bytes]", name, g_bytes_get_size(bytes));
}

bool
cli_try_mcp(Cli *cli, Tool *tool, const json_t *args, GError **err)
{
	g_auto(Talk) talk = { 0 };
	if (!talk_begin(&talk, cli, tool, err))
		return false;
	g_autoptr(json_t) result = ask(&talk, mcp_call_spec(tool, args), err);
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
	g_auto(Talk) talk = { 0 };
	if (!talk_begin(&talk, cli, tool, err))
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
		g_autoptr(json_t) page = ask(&talk, spec, err);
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
