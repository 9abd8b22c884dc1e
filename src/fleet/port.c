#include "fleet/port.h"

#include <string.h>

#include "base/file.h"
#include "fleet/hooks.h"
#include "web/access.h"
#include "web/hook.h"
#include "web/metrics.h"

#define LARGEST_BODY MIB

struct Port {
	const Fleet *fleet;
	Server *server;
	Hooks *hooks;
};

static Answer
render_metrics(const Port *port)
{
	Census census = fleet_census(port->fleet);
	GString *out = g_string_new(NULL);
	metrics_describe(out, "desks", "Desks, as this machine sees them.");
	for (DeskState state = 0; state < DESK_STATE_VACANT; state++)
		g_string_append_printf(out, "nightdesk_desks{state=\"%s\"} %u\n",
		    desk_state_names[state], census.desks[state]);
	metrics_describe(
	    out, "unwatched_desks", "Desks that are polled for want of watches.");
	metrics_sample(out, "unwatched_desks", "", census.unwatched);
	metrics_describe(out, "worker_starts_total", "Workers that were started.");
	metrics_sample(out, "worker_starts_total", "", (double)census.starts);
	metrics_describe(out, "worker_failures_total", "Workers that failed.");
	metrics_sample(out, "worker_failures_total", "", (double)census.failures);
	figures_render(&census.figures, out);
	return answer_new(200, METRICS_TYPE, g_string_free(out, FALSE));
}

static Answer
answer_to(const Port *port, const Incoming *incoming)
{
	if (g_str_equal(incoming->path, "/healthz"))
		return answer_text(200, "ok");
	if (!g_str_equal(incoming->path, "/metrics"))
		return answer_text(404, "no such route");
	return access_allows_metrics(incoming, g_getenv(METRICS_SECRET))
	    ? render_metrics(port)
	    : access_refuse_metrics();
}

static void
handle(Exchange *exchange, const Incoming *incoming, void *data)
{
	Port *port = data;
	g_auto(GStrv) names = g_str_has_prefix(incoming->path, HOOK_PATH)
	    ? g_strsplit(incoming->path + strlen(HOOK_PATH), "/", 3)
	    : NULL;
	if (names && names[0] && names[1] && (!names[2] || !*names[2]))
		hooks_deliver(port->hooks, exchange, incoming, names[0], names[1]);
	else
		exchange_answer(exchange, answer_to(port, incoming));
}

static size_t
body_limit(G_GNUC_UNUSED const char *path, G_GNUC_UNUSED void *data)
{
	return LARGEST_BODY;
}

Port *
port_new(const Fleet *fleet, const char *address, GError **err)
{
	g_autoptr(Port) port = g_new0(Port, 1);
	port->fleet = fleet;
	port->hooks = hooks_new(fleet);
	Service service = { body_limit, handle, port, SERVER_PATIENCE_MS };
	Endpoint endpoint;
	if (endpoint_parse(address, &endpoint, err))
		port->server = server_new(&endpoint, &service, err);
	return port->server ? g_steal_pointer(&port) : NULL;
}

void
port_free(Port *port)
{
	hooks_free(port->hooks);
	g_clear_pointer(&port->server, server_free);
	g_free(port);
}
