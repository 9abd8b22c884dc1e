#include "desk/run/slot.h"

#include <string.h>

#include "base/id.h"

typedef struct {
	const char *key;
	size_t offset;
} Member;

/* The keys are the disk format: they stay when a member is renamed. */
static const Member texts[] = {
	{ "name", offsetof(Slot, name) },
	{ "reason", offsetof(Slot, reason) },
	{ "timer", offsetof(Slot, timer) },
	{ "hold", offsetof(Slot, hold) },
	{ "key", offsetof(Slot, key) },
};
static const Member numbers[] = {
	{ "since", offsetof(Slot, since) },
	{ "rank", offsetof(Slot, rank) },
	{ "not_before", offsetof(Slot, not_before) },
	{ "failures", offsetof(Slot, failures) },
	{ "suspected", offsetof(Slot, suspected) },
	{ "crashes", offsetof(Slot, crashes) },
	{ "until", offsetof(Slot, until) },
};
static const Member flags[] = {
	{ "interrupted", offsetof(Slot, interrupted) },
	{ "granted", offsetof(Slot, granted) },
	{ "owes_reply", offsetof(Slot, owes_reply) },
};

static Time
wake_time(const Slot *slot)
{
	if (slot->not_before && slot->until)
		return MIN(slot->not_before, slot->until);
	return MAX(slot->not_before, slot->until);
}

Slot *
slot_from_json(const json_t *row)
{
	Slot *slot = g_new0(Slot, 1);
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		G_STRUCT_MEMBER(char *, slot, texts[i].offset) =
		    g_strdup(field_str(row, texts[i].key));
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		G_STRUCT_MEMBER(gint64, slot, numbers[i].offset) =
		    field_int(row, numbers[i].key);
	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
		G_STRUCT_MEMBER(bool, slot, flags[i].offset) =
		    field_bool(row, flags[i].key);
	slot->state = state_from_name(field_str(row, "state"));
	slot->indexed_wake = wake_time(slot);
	slot->indexed_key = g_strdup(slot->key);
	return slot;
}

static json_t *
slot_to_json(Slot *slot)
{
	json_t *row = json_pack("{ss}", "state", state_name(slot->state));
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		field_set_str(
		    row, texts[i].key, G_STRUCT_MEMBER(char *, slot, texts[i].offset));
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		if (G_STRUCT_MEMBER(gint64, slot, numbers[i].offset))
			json_object_set_new(row, numbers[i].key,
			    json_integer(
			        G_STRUCT_MEMBER(gint64, slot, numbers[i].offset)));
	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
		if (G_STRUCT_MEMBER(bool, slot, flags[i].offset))
			json_object_set_new(row, flags[i].key, json_true());
	return row;
}

Slot *
slot_load(const Table *table, const char *thread)
{
	g_autofree char *key = id_key("thread/", thread);
	g_autoptr(json_t) row = table_get(table, key);
	Slot *slot = slot_from_json(row);
	if (!slot->name)
		slot->name = g_strdup(thread);
	return slot;
}

void
slot_free(Slot *slot)
{
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		g_free(G_STRUCT_MEMBER(char *, slot, texts[i].offset));
	g_free(slot->indexed_key);
	g_free(slot);
}

typedef struct {
	const char *needle;
	GPtrArray *slots;
} Listing;

static bool
list_one(G_GNUC_UNUSED const char *key, const char *value, size_t size, void *data)
{
	Listing *listing = data;
	if (listing->needle &&
	    !memmem(value, size, listing->needle, strlen(listing->needle)))
		return true;
	g_autoptr(json_t) row = json_from_text(value, size, NULL);
	if (field_str(row, "name"))
		g_ptr_array_add(listing->slots, slot_from_json(row));
	return true;
}

GPtrArray *
slot_list(const Table *table, const char *needle)
{
	Listing listing = { needle,
		g_ptr_array_new_with_free_func((GDestroyNotify)slot_free) };
	table_scan(table, "thread/", list_one, &listing);
	return listing.slots;
}

char *
slot_await_prefix(const char *key)
{
	g_autofree char *escaped = id_escape(key);
	return g_strconcat("await/", escaped, "/", NULL);
}

/* Takes prefix. */
static void
index_row(Store *store, char *prefix, const Slot *slot, bool present)
{
	g_autofree char *key = id_key(prefix, slot->name);
	g_free(prefix);
	if (present)
		store_put(store, key, json_string(slot->name));
	else
		store_delete(store, key);
}

static char *
wake_prefix(Time when)
{
	return g_strdup_printf("wake/%018" G_GINT64_FORMAT "/", when);
}

static void
update_indexes(Store *store, Slot *slot)
{
	Time wake = wake_time(slot);
	if (wake != slot->indexed_wake) {
		if (slot->indexed_wake)
			index_row(store, wake_prefix(slot->indexed_wake), slot, false);
		if (wake)
			index_row(store, wake_prefix(wake), slot, true);
		slot->indexed_wake = wake;
	}
	if (g_strcmp0(slot->key, slot->indexed_key) != 0) {
		if (slot->indexed_key)
			index_row(
			    store, slot_await_prefix(slot->indexed_key), slot, false);
		if (slot->key)
			index_row(store, slot_await_prefix(slot->key), slot, true);
		slot_set_text(&slot->indexed_key, slot->key);
	}
}

void
slot_save(Store *store, Slot *slot)
{
	g_autofree char *key = id_key("thread/", slot->name);
	if (state_is_final(slot->state)) {
		slot->until = slot->not_before = 0;
		slot_set_text(&slot->key, NULL);
		store_delete(store, key);
	} else {
		store_put(store, key, slot_to_json(slot));
	}
	update_indexes(store, slot);
}

void
slot_set(Slot *slot, State state, Time now, const char *reason)
{
	slot->state = state;
	slot->since = now;
	slot->not_before = 0;
	slot_set_text(&slot->reason, reason);
}

void
slot_set_text(char **member, const char *value)
{
	char *copy = g_strdup(value);
	g_free(*member);
	*member = copy;
}

Time
slot_first_wake(const Table *table, char **thread)
{
	g_autoptr(GPtrArray) rows = table_rows(table, "wake/", 1);
	if (!rows->len)
		return 0;
	const Row *row = rows->pdata[0];
	*thread = g_strdup(json_string_value(row->value));
	return g_ascii_strtoll(row->name, NULL, 10);
}
