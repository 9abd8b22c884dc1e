#include "state/thread_row.h"

#include <string.h>

#include "base/id.h"

typedef struct {
	const char *key;
	size_t offset;
} Member;

/* The keys are the disk format: they stay when a member is renamed. */
static const Member texts[] = {
	{ "name", offsetof(ThreadRow, name) },
	{ "reason", offsetof(ThreadRow, reason) },
	{ "timer", offsetof(ThreadRow, timer) },
	{ "hold", offsetof(ThreadRow, hold) },
	{ "key", offsetof(ThreadRow, key) },
};
static const Member numbers[] = {
	{ "since", offsetof(ThreadRow, since) },
	{ "rank", offsetof(ThreadRow, rank) },
	{ "not_before", offsetof(ThreadRow, not_before) },
	{ "failures", offsetof(ThreadRow, failures) },
	{ "suspected", offsetof(ThreadRow, suspected) },
	{ "crashes", offsetof(ThreadRow, crashes) },
	{ "until", offsetof(ThreadRow, until) },
};
static const Member flags[] = {
	{ "interrupted", offsetof(ThreadRow, interrupted) },
	{ "granted", offsetof(ThreadRow, granted) },
	{ "owes_reply", offsetof(ThreadRow, owes_reply) },
};

static Time
wake_time(const ThreadRow *slot)
{
	if (slot->not_before && slot->until)
		return MIN(slot->not_before, slot->until);
	return MAX(slot->not_before, slot->until);
}

ThreadRow *
thread_row_from_json(const json_t *row)
{
	ThreadRow *slot = g_new0(ThreadRow, 1);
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
thread_row_to_json(ThreadRow *slot)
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

ThreadRow *
thread_row_load(const Table *table, const char *thread)
{
	g_autofree char *key = id_key("thread/", thread);
	g_autoptr(json_t) row = table_get(table, key);
	ThreadRow *slot = thread_row_from_json(row);
	if (!slot->name)
		slot->name = g_strdup(thread);
	return slot;
}

void
thread_row_free(ThreadRow *slot)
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
		g_ptr_array_add(listing->slots, thread_row_from_json(row));
	return true;
}

GPtrArray *
thread_row_list(const Table *table, const char *needle)
{
	Listing listing = { needle,
		g_ptr_array_new_with_free_func((GDestroyNotify)thread_row_free) };
	table_scan(table, "thread/", list_one, &listing);
	return listing.slots;
}

char *
thread_row_await_prefix(const char *key)
{
	g_autofree char *escaped = id_escape(key);
	return g_strconcat("await/", escaped, "/", NULL);
}

/* Takes prefix. */
static void
index_row(Store *store, char *prefix, const ThreadRow *slot, bool present)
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
update_indexes(Store *store, ThreadRow *slot)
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
			index_row(store, thread_row_await_prefix(slot->indexed_key), slot,
			    false);
		if (slot->key)
			index_row(store, thread_row_await_prefix(slot->key), slot, true);
		thread_row_set_text(&slot->indexed_key, slot->key);
	}
}

void
thread_row_save(Store *store, ThreadRow *slot)
{
	g_autofree char *key = id_key("thread/", slot->name);
	if (state_is_final(slot->state)) {
		slot->until = slot->not_before = 0;
		thread_row_set_text(&slot->key, NULL);
		store_delete(store, key);
	} else {
		store_put(store, key, thread_row_to_json(slot));
	}
	update_indexes(store, slot);
}

void
thread_row_set(ThreadRow *slot, State state, Time now, const char *reason)
{
	slot->state = state;
	slot->since = now;
	slot->not_before = 0;
	thread_row_set_text(&slot->reason, reason);
}

void
thread_row_set_text(char **member, const char *value)
{
	char *copy = g_strdup(value);
	g_free(*member);
	*member = copy;
}

Time
thread_row_first_wake(const Table *table, char **thread)
{
	g_autoptr(GPtrArray) rows = table_rows(table, "wake/", 1);
	if (!rows->len)
		return 0;
	const Row *row = rows->pdata[0];
	*thread = g_strdup(json_string_value(row->value));
	return g_ascii_strtoll(row->name, NULL, 10);
}
