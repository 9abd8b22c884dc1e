#include "web/hook.h"

#include <string.h>

#include "base/charset.h"
#include "base/event.h"
#include "base/file.h"
#include "base/text.h"
#include "web/payload.h"
#include "web/scheme.h"

#define DEFAULT_SIZE MIB
#define DEFAULT_RATE 600
#define LARGEST_BATCH 1000

/* One event's share of a delivery. */
typedef struct {
	const Route *route;
	const Incoming *incoming;
	const json_t *payload; /* or NULL, if the body has no structure */
	const char *body;
} HookItem;

size_t
hook_size_limit(const json_t *options)
{
	return (size_t)field_int(options, "max_bytes") ?: DEFAULT_SIZE;
}

/* Each delivery books its share of a minute, and no more than a minute may be booked. */
static bool
is_within_rate(const Route *route, Time now, Time *booked)
{
	GTimeSpan share = G_TIME_SPAN_MINUTE /
	    (field_int(route->options, "per_minute") ?: DEFAULT_RATE);
	*booked = CLAMP(*booked, now, now + G_TIME_SPAN_MINUTE);
	if (*booked + share > now + G_TIME_SPAN_MINUTE)
		return false;
	*booked += share;
	return true;
}

static char *
fill(const HookItem *item, const char *template)
{
	if (!template)
		return NULL;
	g_autofree char *prefix = g_strconcat(item->route->name, ":", NULL);
	g_autofree char *name = payload_fill(template, item->payload, item->incoming);
	if (!name || g_str_has_prefix(template, prefix))
		return g_steal_pointer(&name);
	return g_strconcat(prefix, name, NULL);
}

static char *
id_of(const HookItem *item)
{
	const json_t *options = item->route->options;
	const Scheme *scheme = scheme_find(field_str(options, "scheme"));
	const char *templates[] = { field_str(options, "id"),
		field_str(item->payload, "specversion") ? "{source} {id}" : NULL,
		scheme->id,
		scheme->signs_body ? NULL : "{header.ce-source} {header.ce-id}" };
	char *id = NULL;
	for (size_t i = 0; !id && i < G_N_ELEMENTS(templates); i++)
		id = fill(item, templates[i]);
	if (id || !scheme->signs_body)
		return id;
	g_autofree char *digest = text_digest(item->body, strlen(item->body));
	return g_strconcat(item->route->name, ":", digest, NULL);
}

/* Some senders say only in a header what has happened. */
static char *
data_of(const HookItem *item)
{
	static const char *const event_headers[] = { "X-GitHub-Event", "ce-type",
		"ce-source", "ce-subject", "ce-time" };
	GString *data = g_string_new(NULL);
	for (size_t i = 0; i < G_N_ELEMENTS(event_headers); i++)
		if (incoming_header(item->incoming, event_headers[i]))
			g_string_append_printf(data, "%s: %s\n", event_headers[i],
			    incoming_header(item->incoming, event_headers[i]));
	return g_string_free(g_string_append(data, item->body), FALSE);
}

static json_t *
event_of(const HookItem *item, Time now)
{
	const json_t *options = item->route->options;
	g_autofree char *id = id_of(item);
	g_autofree char *thread = fill(item, field_str(options, "thread"));
	g_autofree char *key = fill(item, field_str(options, "key"));
	g_autofree char *data = data_of(item);
	g_autofree char *batch = g_strconcat(item->route->name, ":batch", NULL);
	Event event = { .source = item->route->name,
		.text = field_str(options, "text"),
		.data = data,
		.tainted = true,
		.time = now };
	event_set_fields(&event, options);
	event.id = id;
	event.key = key;
	event.thread = !thread && !key && event.batch ? batch : thread;
	return event_to_json(&event);
}

/* GitHub and Slack may wrap their JSON in a form. */
static json_t *
form_payload(const Incoming *incoming)
{
	g_autoptr(json_t) form = incoming_form(incoming);
	const char *wrapped = field_str(form, "payload");
	json_t *inner =
	    wrapped ? json_from_outside(wrapped, strlen(wrapped), NULL) : NULL;
	return inner ?: json_incref(form);
}

/* A delivery has no file, so the bytes that were replaced are kept in its text. */
static char *
with_original(const Decoded *decoded, GBytes *bytes)
{
	g_autofree char *original =
	    g_base64_encode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	return g_strconcat(decoded->text, "\n", decoded->remark,
	    "\n[The original, in base64: ", original, "]", NULL);
}

/* Sets *body to what the model is to read. */
static json_t *
read_payload(const Incoming *incoming, char **body)
{
	g_autofree char *label =
	    charset_of_type(incoming_header(incoming, "content-type") ?: "");
	g_auto(Decoded) decoded = charset_decode_bytes(incoming->body, label);
	const char *text = decoded.text;
	json_t *parsed = json_from_outside(text, strlen(text), NULL);
	json_t *form = parsed || !*text ? NULL : form_payload(incoming);
	*body = form         ? json_to_text(form)
	    : decoded.remark ? with_original(&decoded, incoming->body)
	                     : g_strdup(text);
	return parsed ?: form;
}

static Answer
add_events(const HookItem *whole, Time now, json_t *events)
{
	const json_t *batch = whole->payload;
	if (!field_str(json_array_get(batch, 0), "specversion")) {
		json_array_append_new(events, event_of(whole, now));
		return answer_text(200, "accepted");
	}
	if (json_array_size(batch) > LARGEST_BATCH)
		return answer_text(
		    413, "a batch has at most %d CloudEvents", LARGEST_BATCH);
	for (size_t i = 0; i < json_array_size(batch); i++) {
		g_autofree char *body = json_to_text(json_array_get(batch, i));
		HookItem item = { whole->route, whole->incoming, json_array_get(batch, i),
			body };
		json_array_append_new(events, event_of(&item, now));
	}
	return answer_text(200, "accepted");
}

Answer
hook_receive(
    const Route *route, const Incoming *incoming, Time now, Time *booked, json_t *events)
{
	if (!g_str_equal(incoming->method, "POST"))
		return answer_with(
		    answer_text(405, "a webhook is a POST"), "Allow", "POST");
	g_autoptr(GError) err = NULL;
	const char *scheme = field_str(route->options, "scheme");
	if (!scheme_find(scheme)->verify(incoming, route->secret, now, &err))
		return answer_text(401, "%s", err->message);

	/* Check the rate after the signature, so that a stranger cannot use it up. */
	if (!is_within_rate(route, now, booked))
		return answer_with(
		    answer_text(429, "too many deliveries; try again later"),
		    "Retry-After", "60");

	g_autofree char *body = NULL;
	g_autoptr(json_t) payload = read_payload(incoming, &body);
	if (g_str_equal(scheme, "slack") && field_is(payload, "type", "url_verification"))
		return answer_new(200, "text/plain; charset=utf-8",
		    g_strdup(field_str(payload, "challenge") ?: ""));
	return add_events(&(HookItem){ route, incoming, payload, body }, now, events);
}
