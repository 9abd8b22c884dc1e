#include "daemon/events/events.h"

#include <string.h>

#include "base/id.h"
#include "base/layout.h"
#include "base/text.h"
#include "daemon/events/dead_letter.h"
#include "daemon/events/early_keys.h"
#include "daemon/events/spill.h"
#include "daemon/events/thread_names.h"
#include "daemon/outbox/delivery.h"
#include "daemon/outbox/send.h"
#include "daemon/run/budget.h"
#include "daemon/run/scheduler.h"
#include "state/clock_row.h"
#include "state/event_row.h"

typedef struct Events {
	Time last_uid;
} Events;

char *
events_new_uid(Desk *desk)
{
	desk->events->last_uid = MAX(desk_now(desk), desk->events->last_uid + 1);
	return id_new(desk->events->last_uid);
}

static Time
expiry_of(const Desk *desk, const char *key)
{
	g_autoptr(json_t) until = table_get(desk->table, key);
	return json_integer_value(until) > desk_now(desk) ? json_integer_value(until) : 0;
}

static bool
is_repeat(Desk *desk, const char *id)
{
	g_autofree char *digest = text_digest(id, strlen(id));
	g_autofree char *key = g_strconcat("seen/", digest, NULL);
	if (expiry_of(desk, key))
		return true;
	store_put(desk->store, key, json_integer(desk_now(desk) + desk->config->dedupe));
	return false;
}

static void
refuse_unkept(Desk *desk, const Event *event, const GError *cause)
{
	g_autofree char *reason =
	    g_strconcat("its text cannot be kept: ", cause->message, NULL);
	dead_put(desk, event, reason);
	messages_notice(desk, NULL, "kept",
	    "A long event is in " INBOX_DIR
	    "/dead/, since %s. Mend that, then run 'nightdesk retry --all'.",
	    reason);
}

static char *
clean_body(Desk *desk, const char *body, bool private, bool cut)
{
	if (!body)
		return NULL;
	g_autofree char *redacted = secrets_find(desk->secrets, body)
	    ? secrets_redact(desk->secrets, body)
	    : NULL;
	return cut ? spill_text(desk, redacted ?: body, private)
	           : g_strdup(redacted ?: body);
}

void
events_queue(Desk *desk, const Event *event)
{
	event_row_put(desk->store, event);
	scheduler_wake(desk, event);
	if (event->priority == PRIORITY_HIGH && budget_is_day_spent(desk))
		events_forward(desk, event, "today's budget is spent");
}

static void
queue_for_waiters(Desk *desk, Event event, const json_t *waiters)
{
	Debt debt = event.debt;
	for (size_t i = 0; i < json_array_size(waiters); i++) {
		event.thread = json_string_value(json_array_get(waiters, i));
		event.settings = (ThreadSettings){ 0 };
		event.batch = 0;
		event.awaited = true;
		Debt owed = scheduler_end_wait(desk, event.thread, event.key);
		event.debt = MAX(owed, debt);
		events_queue(desk, &event);
		event.file = NULL;
	}
}

bool
events_accept(Desk *desk, const Event *given)
{
	if (given->id && is_repeat(desk, given->id)) {
		desk_count(desk, "repeats", 1);
		return false;
	}

	Event event = *given;
	g_autofree char *uid = event.uid ? NULL : events_new_uid(desk);
	g_autoptr(GError) unkept = NULL;
	if ((spill_is_needed(event.text) || spill_is_needed(event.data)) &&
	    spill_check(desk, event.private, &unkept))
		messages_all_clear(desk, "kept");
	g_autofree char *text = clean_body(desk, event.text, event.private, !unkept),
	                *data = clean_body(desk, event.data, event.private, !unkept);
	spill_make_permanent(desk, given, text);
	g_autofree char *id = secrets_redact(desk->secrets, event.id),
	                *key = secrets_redact(desk->secrets, event.key);
	g_autofree char *source = secrets_redact(desk->secrets, event.source);
	event.uid = event.uid ? event.uid : uid;
	event.time = event.time ? event.time : desk_now(desk);
	event.text = text;
	event.data = data;
	event.id = id;
	event.key = key;
	event.source = source;

	g_autoptr(json_t) waiters = key ? thread_row_waiters(desk->table, key) : NULL;
	g_autofree char *named =
	    event.thread ? g_strdup(event.thread) : thread_name_for(desk, &event);
	g_autofree char *thread = secrets_redact(desk->secrets, named);
	event.thread = thread;
	if (unkept) {
		refuse_unkept(desk, &event, unkept);
		return true;
	}
	if (json_array_size(waiters)) {
		queue_for_waiters(desk, event, waiters);
		return true;
	}
	events_queue(desk, &event);
	if (key)
		early_keys_keep(desk, key, &event);
	return true;
}

bool
events_is_awaited(Desk *desk, const char *key)
{
	g_autoptr(json_t) waiters = thread_row_waiters(desk->table, key);
	return json_array_size(waiters) > 0;
}

GPtrArray *
events_of(const Desk *desk, const char *thread, size_t limit)
{
	return event_rows(desk->table, thread, limit);
}

json_t *
events_get(const Desk *desk, const char *thread, const char *uid)
{
	return event_row_get(desk->table, thread, uid);
}

void
events_finish(Desk *desk, const Event *event)
{
	g_autofree char *forwarded = g_strconcat("forwarded/", event->uid, NULL);
	event_row_delete(desk->store, event);
	if (event->priority == PRIORITY_HIGH)
		store_delete(desk->store, forwarded);
	if (event->file) {
		g_autofree char *path =
		    g_build_filename(INBOX_DIR "/cur", event->file, NULL);
		store_discard(desk->store, path);
	}
}

void
events_forward(Desk *desk, const Event *event, const char *why)
{
	g_autofree char *key = g_strconcat("forwarded/", event->uid, NULL);
	if (event->priority != PRIORITY_HIGH || table_has(desk->table, key))
		return;
	store_put(desk->store, key, json_true());

	g_autofree char *body = g_strconcat(event->text ? event->text : "",
	    event->text && event->data ? "\n" : "", event->data, NULL);
	g_autofree char *clipped = text_clip(body, 3000, NULL);
	g_autofree char *text = g_strdup_printf(
	    "No model has read this high-priority event, because %s. It says:\n\n%s", why,
	    clipped);
	messages_send(desk,
	    &(Message){ .thread = event->thread,
	        .kind = MESSAGE_NOTICE,
	        .priority = PRIORITY_HIGH,
	        .text = text,
	        .tainted = event_taints(event),
	        .private = event->private });
}

void
events_forward_all(Desk *desk, const char *thread, const char *why)
{
	g_autoptr(GPtrArray) rows = events_of(desk, thread, 0);
	for (guint i = 0; i < rows->len; i++) {
		Event event = event_from_json(((const Row *)rows->pdata[i])->value);
		events_forward(desk, &event, why);
	}
}

void
events_open_window(Desk *desk, const char *thread, GTimeSpan batch)
{
	g_autofree char *key = id_key("batch/", thread);
	store_put(desk->store, key, json_integer(desk_now(desk) + batch));
}

Time
events_window(const Desk *desk, const char *thread)
{
	g_autofree char *key = id_key("batch/", thread);
	return expiry_of(desk, key);
}

typedef struct {
	Time now;
	GPtrArray *keys;
} Expired;

static bool
note_if_expired(const char *key, const char *value, G_GNUC_UNUSED size_t size, void *data)
{
	Expired *expired = data;
	if (g_ascii_strtoll(value, NULL, 10) <= expired->now)
		g_ptr_array_add(expired->keys, g_strdup(key));
	return true;
}

void
events_sweep(Desk *desk)
{
	if (expiry_of(desk, "swept") ||
	    desk_now(desk) < clock_row_trusted_from(desk->table))
		return;
	g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
	Expired expired = { desk_now(desk), keys };
	table_scan(desk->table, "seen/", note_if_expired, &expired);
	table_scan(desk->table, "batch/", note_if_expired, &expired);
	table_scan(desk->table, OUTBOX_UNTIL, note_if_expired, &expired);
	for (guint i = 0; i < keys->len; i++)
		store_delete(desk->store, keys->pdata[i]);
	dead_sweep(desk);
	early_keys_sweep(desk);
	store_put(desk->store, "swept", json_integer(expired.now + G_TIME_SPAN_HOUR));
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->events = g_new0(Events, 1);
	return true;
}

static void
stop(Desk *desk)
{
	g_free(desk->events);
}

static void
clock_stepped(Desk *desk, GTimeSpan step)
{
	g_autoptr(GPtrArray) windows = table_rows(desk->table, "batch/", 0);
	for (guint i = 0; i < windows->len; i++) {
		const Row *row = windows->pdata[i];
		store_put(desk->store, row->key,
		    json_integer(time_shift(json_integer_value(row->value), step)));
	}
	if (step < 0)
		store_delete(desk->store, "swept");
}

const Part events_part = {
	.start = start,
	.stop = stop,
	.clock_stepped = clock_stepped,
};
