#include "daemon/events/early_keys.h"

#include "base/id.h"
#include "daemon/events/events.h"
#include "state/event_row.h"

#define KEYED "keyed/"
#define LIFETIME (15 * G_TIME_SPAN_MINUTE)

/* The id of a mail is the same key with and without its angle brackets. */
static char *
row_key(const char *key)
{
	g_auto(GStrv) parts = g_strsplit_set(key, "<>", -1);
	g_autofree char *bare = g_strjoinv("", parts);
	return id_key(KEYED, bare);
}

void
early_keys_keep(Desk *desk, const char *key, const Event *event)
{
	Event copy = *event;
	copy.key = key;
	copy.id = copy.file = NULL;
	copy.message = false;
	copy.awaited = true;
	copy.batch = 0;
	copy.settings = (ThreadSettings){ 0 };
	g_autofree char *row = row_key(key);
	store_put(desk->store, row,
	    json_pack("{sI so s[s]}", "until", (json_int_t)desk_now(desk) + LIFETIME,
	        "event", event_to_json(&copy), "threads", event->thread));
}

static bool
claim_own_event(
    Desk *desk, const char *thread, const char *key, const json_t *seen, Debt debt)
{
	g_autoptr(GPtrArray) rows = event_rows(desk->table, thread, 0);
	for (guint i = 0; i < rows->len; i++) {
		Event event = event_from_json(((const Row *)rows->pdata[i])->value);
		if (g_strcmp0(event.key, key) != 0 || strings_have(seen, event.uid))
			continue;
		event.debt = MAX(event.debt, debt);
		event_row_put(desk->store, &event);
		return true;
	}
	return false;
}

bool
early_keys_claim(
    Desk *desk, const char *thread, const char *key, const json_t *seen, Debt debt)
{
	if (claim_own_event(desk, thread, key, seen, debt))
		return true;
	g_autofree char *name = row_key(key);
	g_autoptr(json_t) row = table_get(desk->table, name);
	json_t *threads = json_object_get(row, "threads");
	if (field_int(row, "until") <= desk_now(desk) || strings_have(threads, thread))
		return false;
	strings_add(threads, thread);
	store_put(desk->store, name, json_incref(row));

	Event event = event_from_json(json_object_get(row, "event"));
	g_autofree char *uid = events_new_uid(desk);
	event.uid = uid;
	event.thread = thread;
	event.debt = debt;
	events_queue(desk, &event);
	return true;
}

typedef struct {
	Time now;
	GPtrArray *keys;
} ExpiredKeys;

static bool
note_if_expired(const char *key, const char *value, size_t size, void *data)
{
	const ExpiredKeys *expired = data;
	g_autoptr(json_t) row = json_from_text(value, size, NULL);
	if (field_int(row, "until") <= expired->now)
		g_ptr_array_add(expired->keys, g_strdup(key));
	return true;
}

void
early_keys_sweep(Desk *desk)
{
	g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
	table_scan(
	    desk->table, KEYED, note_if_expired, &(ExpiredKeys){ desk_now(desk), keys });
	for (guint i = 0; i < keys->len; i++)
		store_delete(desk->store, keys->pdata[i]);
}
