#include "daemon/tools/mcp_call.h"

#include <sys/stat.h>

#include "base/schema.h"
#include "base/text.h"
#include "base/workdir.h"
#include "daemon/tools/logins.h"
#include "daemon/tools/output.h"
#include "mcp/content.h"
#include "mcp/pin.h"
#include "tools/credentials.h"
#include "tools/launch.h"

#define REAP_MS 3000
/* How long an unused server is kept while the desk is busy with other work. */
#define MAX_IDLE (5 * G_TIME_SPAN_MINUTE)

typedef struct {
	McpPeer *peer;
	json_t *identity; /* NULL once it is closing */
	gint64 used;      /* by the monotonic clock */
} PooledServer;

typedef struct Mcp {
	GPtrArray *servers;
	guint reaper;
} Mcp;

struct McpCall {
	Desk *desk;
	McpRequest *request;
	GError *error; /* why there is no request */
	guint idle;
	json_t *media;
	bool private;
	McpCalled *done;
	void *data;
};

static Child *
spawn_server(const SpawnRequest *partial, void *data, GError **err)
{
	McpPeer *peer = data;
	g_auto(GStrv) argv =
	    strings_to_vector(json_object_get(peer->tool->mcp, "command"));
	SpawnRequest request = *partial;
	request.argv = (const char *const *)argv;
	/* Start outside work/, which the model writes: npx and python -m load code from
	 * there. */
	request.dir = "/";
	request.sandbox.work = (WorkView){ .folder = peer->folder,
		.private = peer->private,
		.hidden = (const char *const *)peer->hidden };
	return tool_spawn(peer->tool, peer->secrets, peer->http, &request, err);
}

static bool
check_pin(const Tool *tool, GError **err)
{
	g_autoptr(json_t) schema = json_loads(pin_schema, 0, NULL);
	bool both_or_neither =
	    !json_object_get(tool->mcp, "url") == !json_object_get(tool->mcp, "command");
	if (both_or_neither)
		fail(err, EX_CONFIG, "mcp: give either command or url");
	else if (schema_check(schema, tool->mcp, "mcp", err))
		return true;
	g_prefix_error(err, TOOLS_DIR "/%s/tool.md: ", tool->name);
	return false;
}

McpPeer *
mcp_peer_new(Tool *tool, Secrets *secrets, Http *http, GError **err)
{
	if (!check_pin(tool, err))
		return NULL;
	const char *typed = field_str(tool->mcp, "url");
	g_autofree char *url = typed ? secrets_fill(secrets, typed, err) : NULL;
	if (typed && !url)
		return NULL;
	const json_t *list = json_object_get(tool->mcp, "header");
	g_auto(GStrv) headers = g_new0(char *, json_array_size(list) + 1);
	for (size_t i = 0; i < json_array_size(list); i++) {
		g_autofree char *line = secrets_fill(
		    secrets, json_string_value(json_array_get(list, i)), err);
		if (!line)
			return NULL;
		headers[i] = http_header_line("", line);
	}

	g_autoptr(json_t) logins = url ? logins_of(secrets, tool) : NULL;
	const char *name = field_str(tool->mcp, "server");
	bool signed_in = field_is(json_array_get(logins, 0), "name", name);
	McpPeer *peer = g_new(McpPeer, 1);
	McpServer server = { http, url, (const char *const *)headers, spawn_server, peer,
		secrets, signed_in ? name : NULL };
	*peer = (McpPeer){ mcp_client_new(&server), tool_ref(tool), secrets, http, NULL,
		false, NULL };
	return peer;
}

void
mcp_peer_free(McpPeer *peer)
{
	mcp_client_free(peer->client);
	tool_unref(peer->tool);
	g_free(peer->folder);
	g_strfreev(peer->hidden);
	g_free(peer);
}

McpRequestSpec
mcp_call_spec(const Tool *tool, const json_t *args)
{
	return (McpRequestSpec){
		.method = "tools/call",
		.params = json_pack(
		    "{ss sO}", "name", field_str(tool->mcp, "tool"), "arguments", args),
		.schema = tool->parameters,
		.timeout = tool->timeout,
	};
}

static void
server_free(void *data)
{
	PooledServer *server = data;
	mcp_peer_free(server->peer);
	json_decref(server->identity);
	g_free(server);
}

static bool
desk_is_idle(Desk *desk)
{
	return !desk_is_working(desk) && !store_is_busy(desk->store);
}

/* Closes idle servers, but not during a run: they may keep state between its steps. */
static void
reap_idle(Desk *desk)
{
	Mcp *mcp = desk->mcp;
	bool idle = desk_is_idle(desk);
	gint64 now = g_get_monotonic_time();
	for (guint i = mcp->servers->len; i-- > 0;) {
		PooledServer *server = mcp->servers->pdata[i];
		McpClient *client = server->peer->client;
		if (server->identity && mcp_client_is_idle(client) &&
		    (idle || now - server->used > MAX_IDLE)) {
			g_clear_pointer(&server->identity, json_decref);
			mcp_client_close(client);
		}
		if (mcp_client_is_closed(client))
			g_ptr_array_remove_index(mcp->servers, i);
	}
}

static gboolean
on_reap_timer(void *data)
{
	Desk *desk = data;
	reap_idle(desk);
	if (desk->mcp->servers->len)
		return G_SOURCE_CONTINUE;
	desk->mcp->reaper = 0;
	return G_SOURCE_REMOVE;
}

/* A sandbox keeps the mounts that it started with, so its folder is known by inode. */
static json_t *
view_identity(const Call *call, const char *const *hidden)
{
	g_autofree char *work = workdir_root(call->desk->path);
	g_autofree char *path = workdir_real_path(work, call->folder);
	struct stat status = { 0 };
	stat(path, &status);
	g_autofree char *paths = g_strjoinv("\n", (char **)hidden);
	g_autofree char *digest = text_digest(paths, strlen(paths));
	return json_pack("[s I b b s]", call->folder, (json_int_t)status.st_ino,
	    call->private, workdir_is_private(work, call->folder), digest);
}

static PooledServer *
server_for(const Call *call, Tool *tool, const char *const *hidden, GError **err)
{
	Desk *desk = call->desk;
	Mcp *mcp = desk->mcp;
	g_autoptr(json_t) identity = pin_server(tool->front);
	json_object_set_new(identity, "logins", logins_of(desk->secrets, tool));
	if (tool_needs_sandbox(tool))
		json_object_set_new(identity, "view", view_identity(call, hidden));
	for (guint i = 0; i < mcp->servers->len; i++) {
		PooledServer *server = mcp->servers->pdata[i];
		if (json_equal(server->identity, identity))
			return server;
	}

	McpPeer *peer = mcp_peer_new(tool, desk->secrets, desk->http, err);
	if (!peer)
		return NULL;
	peer->folder = g_strdup(call->folder);
	peer->private = call->private;
	peer->hidden = g_strdupv((char **)hidden);
	PooledServer *server = g_new(PooledServer, 1);
	*server = (PooledServer){ .peer = peer, .identity = g_steal_pointer(&identity) };
	g_ptr_array_add(mcp->servers, server);
	if (!mcp->reaper)
		mcp->reaper = g_timeout_add(REAP_MS, on_reap_timer, desk);
	return server;
}

void
mcp_call_cancel(McpCall *call)
{
	g_clear_pointer(&call->request, mcp_request_cancel);
	g_clear_handle_id(&call->idle, g_source_remove);
	g_clear_error(&call->error);
	json_decref(call->media);
	g_free(call);
}

static char *
spill(const char *name, GBytes *bytes, void *data)
{
	McpCall *call = data;
	return output_file(call->desk, name, bytes, call->media, call->private);
}

static void
answered(const McpResponse *answer, void *data)
{
	McpCall *call = data;
	call->request = NULL;
	g_autofree char *text = answer->result
	    ? mcp_content_text(answer->result, spill, call)
	    : g_strdup(answer->error);
	call->done(
	    &(Outcome){
	        .text = text,
	        .error = !answer->result || field_bool(answer->result, "isError"),
	        .ran = answer->delivered,
	        .unknown = answer->unknown,
	        .external = true,
	        .media = json_array_size(call->media) ? call->media : NULL,
	    },
	    call->data);
	mcp_call_cancel(call);
}

static void
report_error(void *data)
{
	McpCall *call = data;
	call->idle = 0;
	answered(&(McpResponse){ .error = call->error->message }, call);
}

McpCall *
mcp_call(
    const Call *asked, Tool *tool, const char *const *hidden, McpCalled *done, void *data)
{
	McpCall *call = g_new(McpCall, 1);
	*call = (McpCall){ .desk = asked->desk,
		.private = asked->private,
		.media = json_array(),
		.done = done,
		.data = data };
	PooledServer *server = check_pin(tool, &call->error)
	    ? server_for(asked, tool, hidden, &call->error)
	    : NULL;
	if (!server) {
		call->idle = g_timeout_add_once(0, report_error, call);
		return call;
	}

	McpRequestSpec spec = mcp_call_spec(tool, asked->args);
	g_autoptr(json_t) params = spec.params;
	json_object_set_new(
	    params, "_meta", json_pack("{ss}", "nightdesk/key", asked->key));
	spec.answered = answered;
	spec.data = call;
	server->used = g_get_monotonic_time();
	call->request = mcp_request(server->peer->client, &spec);
	return call;
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->mcp = g_new0(Mcp, 1);
	desk->mcp->servers = g_ptr_array_new_with_free_func(server_free);
	return true;
}

/* Keeps `run --once` from exiting until its servers have shut down in order. */
static bool
busy(Desk *desk)
{
	if (desk_is_finishing(desk) && desk->mcp->servers->len)
		reap_idle(desk);
	return desk_is_finishing(desk) && desk->mcp->servers->len;
}

static void
stop(Desk *desk)
{
	g_clear_handle_id(&desk->mcp->reaper, g_source_remove);
	g_ptr_array_unref(desk->mcp->servers);
	g_clear_pointer(&desk->mcp, g_free);
}

const Part mcp_part = { .start = start, .busy = busy, .stop = stop };
