#include "daemon/sources/webhooks.h"

#include <string.h>

#include "daemon/events/events.h"
#include "daemon/events/spill.h"
#include "daemon/outbox/send.h"
#include "daemon/sources/sources.h"
#include "web/hook.h"
#include "web/payload.h"
#include "web/scheme.h"

#define MAX_HELD 10000

/* clang-format off */
static const char schema[] =
	"{\"type\": \"object\", \"additionalProperties\": {"
	JSON_TEXT("type": "object", "additionalProperties": false, "required": ["scheme", "secret"],)
	"\"properties\": {" SOURCE_PROPERTIES ", \"scheme\": {\"enum\": " SCHEME_NAMES "},"
	JSON_TEXT(
		"secret": {"type": "string", "minLength": 1},
		"text": {"type": "string"},
		"max_bytes": {"type": "integer", "minimum": 1, "maximum": 33554432},
		"per_minute": {"type": "integer", "minimum": 1, "maximum": 10000000}) "}}}";
/* clang-format on */

static const char *const templates[] = { "id", "thread", "key", NULL };

/* Rates and counts stay in memory: a stranger's request must not cost a write. */
struct Webhooks {
	Desk *desk;
	json_t *booked; /* {ROUTE: a time}, for hook_receive() */
	json_t *tally;
};

/* Without quotes, YAML reads the template {a.b} as a mapping. */
static void
restore_templates(json_t *route)
{
	for (const char *const *field = templates; *field; field++) {
		json_t *value = json_object_get(route, *field);
		void *only =
		    json_object_size(value) == 1 ? json_object_iter(value) : NULL;
		if (only && json_is_null(json_object_iter_value(only)))
			json_object_set_new(route, *field,
			    json_sprintf("{%s}", json_object_iter_key(only)));
	}
}

static bool
check_route(const Config *config, const char *name, const json_t *route, GError **err)
{
	for (const char *const *field = templates; *field; field++)
		if (!payload_check_template(field_str(route, *field) ?: "", err)) {
			g_prefix_error(err, "webhooks.%s.%s: ", name, *field);
			return false;
		}
	if (field_str(route, "id") && !strchr(field_str(route, "id"), '{'))
		return fail(err, EX_CONFIG,
		    "webhooks.%s.id: with one id for all, only the first would be heard; take it from the payload, as in \"{order.id}\"",
		    name);
	if (!g_regex_match_simple(
	        "^\\w[\\w.-]{0,99}\\z", field_str(route, "secret"), 0, 0) ||
	    g_str_has_prefix(field_str(route, "secret"), "whsec_"))
		return fail(err, EX_CONFIG,
		    "webhooks.%s.secret: this is a secret's name, not its value; see 'nightdesk secret'",
		    name);
	return source_check(config, "webhooks", name, err);
}

bool
webhooks_check(Config *config, GError **err)
{
	const char *name;
	json_t *route;
	json_object_foreach(config_get(config, "webhooks"), name, route)
		restore_templates(route);
	if (!yaml_check(config->yaml, "webhooks", schema, err))
		return false;
	json_object_foreach(config_get(config, "webhooks"), name, route)
		if (!check_route(config, name, route, err))
			return yaml_blame(config->yaml, err);
	return true;
}

Webhooks *
webhooks_new(Desk *desk)
{
	return g_memdup2(
	    &(Webhooks){ desk, json_object(), json_object() }, sizeof(Webhooks));
}

void
webhooks_free(Webhooks *webhooks)
{
	json_decref(webhooks->booked);
	json_decref(webhooks->tally);
	g_free(webhooks);
}

static char *
held_prefix(const char *route)
{
	return g_strconcat("hook-held/", route, "/", NULL);
}

static void
accept_event(Desk *desk, const char *route, const json_t *options, const json_t *json)
{
	ThreadSettings settings = source_settings(route, options);
	Event event = event_from_json(json);
	event.settings = settings;
	events_accept(desk, &event);
}

/* Stores a paused route's delivery. Refusing would lose it: GitHub never retries. */
static void
hold(Desk *desk, const char *route, json_t *event)
{
	g_autofree char *prefix = held_prefix(route), *uid = events_new_uid(desk);
	g_autofree char *key = g_strconcat(prefix, uid, NULL);
	secrets_redact_json(desk->secrets, event);
	/* What cannot be kept as a file stays whole in the row. */
	const char *whole = field_str(event, "data");
	g_autofree char *data = spill_is_needed(whole) && spill_check(desk, false, NULL)
	    ? spill_text(desk, whole, false)
	    : NULL;
	field_set_str(event, "data", data);
	store_put(desk->store, key, json_incref(event));
}

static void
admit(Desk *desk, const char *route, const json_t *options, const json_t *events)
{
	for (size_t i = 0; i < json_array_size(events); i++)
		if (field_bool(options, "paused"))
			hold(desk, route, json_array_get(events, i));
		else
			accept_event(desk, route, options, json_array_get(events, i));
}

void
control_hook(Desk *desk, const json_t *order)
{
	const char *route = field_str(order, "route") ?: "";
	admit(desk, route, json_object_get(config_get(desk->config, "webhooks"), route),
	    json_object_get(order, "events"));
}

bool
webhooks_is_full(const Table *table, const char *route, const json_t *options)
{
	g_autofree char *prefix = held_prefix(route);
	return field_bool(options, "paused") && table_count(table, prefix) >= MAX_HELD;
}

static void
release(Desk *desk, const char *route, const json_t *options)
{
	g_autofree char *prefix = held_prefix(route);
	g_autoptr(GPtrArray) rows = table_rows(desk->table, prefix, 0);
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		accept_event(desk, route, options, row->value);
		store_delete(desk->store, row->key);
	}
}

/* Counters that exist from the start let a monitor see their first rise. */
static json_t *
tally_of(Webhooks *webhooks, const char *route)
{
	if (!json_object_get(webhooks->tally, route))
		json_object_set_new(webhooks->tally, route,
		    json_pack("{si si si si}", "200", 0, "401", 0, "429", 0, "503", 0));
	return json_object_get(webhooks->tally, route);
}

void
webhooks_configure(Webhooks *webhooks)
{
	const char *route;
	json_t *options;
	json_object_foreach(
	    config_get(webhooks->desk->config, "webhooks"), route, options) {
		tally_of(webhooks, route);
		if (!field_bool(options, "paused"))
			release(webhooks->desk, route, options);
	}
}

/* The route's secret, or NULL if it is not set, which the owner is told once. */
static const char *
secret_of(Desk *desk, const char *route, const json_t *options)
{
	g_autoptr(GError) err = NULL;
	g_autofree char *cause = g_strconcat("webhook/", route, NULL);
	const char *secret =
	    secrets_get(desk->secrets, field_str(options, "secret"), &err);
	if (!secret)
		messages_notice(desk, NULL, cause,
		    "The webhook %s refuses deliveries: %s", route, err->message);
	else
		messages_all_clear(desk, cause);
	return secret;
}

static Answer
receive(
    Webhooks *webhooks, const char *name, const json_t *options, const Incoming *incoming)
{
	Desk *desk = webhooks->desk;
	Route route = { name, options, secret_of(desk, name, options) };
	if (!route.secret || webhooks_is_full(desk->table, name, options))
		return answer_with(answer_text(503, "this route takes no deliveries now"),
		    "Retry-After", "300");

	g_autoptr(json_t) events = json_array();
	Time booked = field_int(webhooks->booked, name);
	Answer answer = hook_receive(&route, incoming, desk_now(desk), &booked, events);
	json_object_set_new(webhooks->booked, name, json_integer(booked));
	admit(desk, name, options, events);
	return answer;
}

Answer
webhooks_receive(Webhooks *webhooks, const char *route, const Incoming *incoming)
{
	const json_t *options =
	    json_object_get(config_get(webhooks->desk->config, "webhooks"), route);
	if (!options)
		return answer_text(404, "no such route");
	Answer answer = receive(webhooks, route, options, incoming);
	g_autofree char *status = g_strdup_printf("%u", answer.status);
	json_t *tally = tally_of(webhooks, route);
	json_object_set_new(tally, status, json_integer(field_int(tally, status) + 1));
	return answer;
}

json_t *
webhooks_tally(const Webhooks *webhooks)
{
	return webhooks->tally;
}
