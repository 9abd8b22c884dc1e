/*
 * listener.c - the port under listen:, and who answers which path.
 *
 * Whatever a POST has changed is durable before its answer is sent.
 */

#include <string.h>

#include "base/file.h"
#include "daemon/outbox/send.h"
#include "daemon/sources/webhooks.h"
#include "daemon/web/monitor.h"
#include "daemon/web/routes.h"
#include "web/access.h"
#include "web/hook.h"
#include "web/server.h"

#define FORM_SIZE (256 * KIB)
#define RETRY_SECONDS 10

/* An answer that waits for the disk. */
typedef struct {
	Exchange *exchange; /* NULL once its server is gone */
	Answer answer;
} DeferredAnswer;

typedef struct Listener {
	char *address; /* as last configured */
	Server *server;
	guint retry;
	GQueue deferred; /* in the order in which store_then() fires */
	Webhooks *webhooks;
	json_t *verb; /* for routes_answer() */
} Listener;

static void
deferred_free(void *data)
{
	answer_clear(&((DeferredAnswer *)data)->answer);
	g_free(data);
}

static void
on_durable(void *data)
{
	Listener *listener = data;
	g_autofree DeferredAnswer *deferred = g_queue_pop_head(&listener->deferred);
	if (deferred->exchange)
		exchange_answer(deferred->exchange, deferred->answer);
	else
		answer_clear(&deferred->answer);
}

/* The route that a path names, or NULL. */
static char *
route_of(const char *path)
{
	if (!g_str_has_prefix(path, HOOK_PATH))
		return NULL;
	const char *name = path + strlen(HOOK_PATH);
	return g_strndup(name, strlen(name) - g_str_has_suffix(name, "/"));
}

static size_t
body_limit(const char *path, void *data)
{
	const Desk *desk = data;
	g_autofree char *route = route_of(path);
	return route ? hook_size_limit(
	                   json_object_get(config_get(desk->config, "webhooks"), route))
	             : FORM_SIZE;
}

static Answer
answer_to(Desk *desk, const Incoming *incoming)
{
	Webhooks *webhooks = desk->listener->webhooks;
	g_autofree char *route = route_of(incoming->path);
	if (desk_is_leaving(desk))
		return server_stopping();
	if (route)
		return webhooks_receive(webhooks, route, incoming);
	if (g_str_equal(incoming->path, "/metrics"))
		return monitor_metrics(desk, incoming, webhooks_tally(webhooks));
	if (g_str_equal(incoming->path, "/healthz"))
		return monitor_health(desk, incoming);
	return routes_answer(desk, incoming, desk->listener->verb);
}

static void
handle(Exchange *exchange, const Incoming *incoming, void *data)
{
	Desk *desk = data;
	DeferredAnswer deferred = { exchange, answer_to(desk, incoming) };
	if (deferred.answer.status >= 400 || !g_str_equal(incoming->method, "POST") ||
	    !store_is_busy(desk->store)) {
		exchange_answer(exchange, deferred.answer);
		return;
	}
	g_queue_push_tail(
	    &desk->listener->deferred, g_memdup2(&deferred, sizeof deferred));
	store_then(desk->store, on_durable, desk->listener);
}

/* Listening is retried, since the address may come up, or the port come free, later. */
static gboolean
try_listening(void *data)
{
	Desk *desk = data;
	Listener *listener = desk->listener;
	Service service = { body_limit, handle, desk, SERVER_PATIENCE_MS };
	g_autoptr(GError) err = NULL;
	Endpoint endpoint;
	if (endpoint_parse(listener->address, &endpoint, &err))
		listener->server = server_new(&endpoint, &service, &err);
	if (err) {
		messages_notice(desk, NULL, "listen",
		    "Webhooks and the page are off, until this mends: %s", err->message);
		listener->retry =
		    g_timeout_add_seconds(RETRY_SECONDS, try_listening, desk);
		return G_SOURCE_REMOVE;
	}
	listener->retry = 0;
	server_allow_uploads(listener->server, routes_upload_limit);
	messages_all_clear(desk, "listen");
	report_or_drop("listening on %s", listener->address);
	return G_SOURCE_REMOVE;
}

static void
stop_listening(Listener *listener)
{
	for (const GList *each = listener->deferred.head; each; each = each->next)
		((DeferredAnswer *)each->data)->exchange = NULL;
	g_clear_pointer(&listener->server, server_free);
	g_clear_handle_id(&listener->retry, g_source_remove);
	g_clear_pointer(&listener->address, g_free);
}

static bool
check(Config *config, GError **err)
{
	return access_check(config, err) && webhooks_check(config, err);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->listener = g_new0(Listener, 1);
	desk->listener->webhooks = webhooks_new(desk);
	desk->listener->verb = json_object();
	return true;
}

static void
configure(Desk *desk)
{
	Listener *listener = desk->listener;
	webhooks_configure(listener->webhooks);
	const char *address = field_str(desk->config->yaml->root, "listen");
	if (desk_is_finishing(desk) || desk->idle ||
	    g_strcmp0(address, listener->address) == 0)
		return;
	stop_listening(listener);
	listener->address = g_strdup(address);
	if (address)
		try_listening(desk);
}

static void
stop(Desk *desk)
{
	Listener *listener = desk->listener;
	stop_listening(listener);
	g_queue_clear_full(&listener->deferred, deferred_free);
	json_decref(listener->verb);
	webhooks_free(listener->webhooks);
	g_clear_pointer(&desk->listener, g_free);
}

const Part listener_part = {
	.check = check, .start = start, .configure = configure, .stop = stop
};
