#include "state/thread_row.h"

#include <string.h>

#include "base/id.h"
#include "base/json_lead.h"

typedef struct {
	const char *key;
	size_t offset;
} Member;

/* The keys are the disk format: they stay when a member is renamed. */
static const Member texts[] = {
	{ "name", offsetof(ThreadRow, name) },
	{ "reason", offsetof(ThreadRow, reason) },
	{ "timer", offsetof(ThreadRow, timer) },
	{ "hold", offsetof(ThreadRow, hold_text) },

};
static const Member numbers[] = {
	{ "since", offsetof(ThreadRow, since) },
	{ "rank", offsetof(ThreadRow, rank) },
	{ "not_before", offsetof(ThreadRow, not_before) },
	{ "failures", offsetof(ThreadRow, failures) },
	{ "suspected", offsetof(ThreadRow, suspected) },
	{ "crashes", offsetof(ThreadRow, crashes) },

};
static const Member flags[] = {
	{ "interrupted", offsetof(ThreadRow, interrupted) },
	{ "granted", offsetof(ThreadRow, granted) },

};

Time
thread_row_until(const ThreadRow *row)
{
	int first = waits_first_due(row->waits);
	return first < 0 ? 0 : waits_get(row->waits, first).until;
}

const char *
thread_row_key(const ThreadRow *row)
{
	const char *key = NULL;
	for (size_t i = 0; !key && i < json_array_size(row->waits); i++)
		key = waits_get(row->waits, i).key;
	return key;
}

static Time
wake_time(const ThreadRow *row)
{
	Time until = thread_row_until(row);
	return row->not_before && until ? MIN(row->not_before, until)
	                                : MAX(row->not_before, until);
}

static json_t *
keys_of(const ThreadRow *row)
{
	json_t *keys = json_array();
	for (size_t i = 0; i < json_array_size(row->waits); i++)
		if (waits_get(row->waits, i).key)
			strings_add(keys, waits_get(row->waits, i).key);
	return keys;
}

/* An older row has its one wait in the members key, until and owes_reply. */
static json_t *
read_waits(const json_t *json)
{
	json_t *waits = json_incref(json_object_get(json, "waits")) ?: json_array();
	Wait old = { .key = field_str(json, "key"),
		.until = field_int(json, "until"),
		.debt = field_bool(json, "owes_reply") ? DEBT_REPLY : DEBT_NONE };
	if (old.key || old.until)
		waits_put(waits, old);
	return waits;
}

static ThreadRow *
thread_row_from_json(const json_t *json)
{
	ThreadRow *row = g_new0(ThreadRow, 1);
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		G_STRUCT_MEMBER(char *, row, texts[i].offset) =
		    g_strdup(field_str(json, texts[i].key));
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		G_STRUCT_MEMBER(gint64, row, numbers[i].offset) =
		    field_int(json, numbers[i].key);
	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
		G_STRUCT_MEMBER(bool, row, flags[i].offset) =
		    field_bool(json, flags[i].key);
	row->state = state_from_name(field_str(json, "state"));
	row->hold = hold_from_text(row->hold_text);
	row->waits = read_waits(json);
	row->indexed_wake = wake_time(row);
	row->indexed_keys = keys_of(row);
	return row;
}

static json_t *
thread_row_to_json(ThreadRow *row)
{
	json_t *json = json_pack("{ss}", "state", state_name(row->state));
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		field_set_str(
		    json, texts[i].key, G_STRUCT_MEMBER(char *, row, texts[i].offset));
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		if (G_STRUCT_MEMBER(gint64, row, numbers[i].offset))
			json_object_set_new(json, numbers[i].key,
			    json_integer(
			        G_STRUCT_MEMBER(gint64, row, numbers[i].offset)));
	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
		if (G_STRUCT_MEMBER(bool, row, flags[i].offset))
			json_object_set_new(json, flags[i].key, json_true());
	field_set_array(json, "waits", row->waits);
	return json;
}

ThreadRow *
thread_row_load(const Table *table, const char *thread)
{
	g_autofree char *key = id_key("thread/", thread);
	g_autoptr(json_t) json = table_get(table, key);
	ThreadRow *row = thread_row_from_json(json);
	if (!row->name)
		row->name = g_strdup(thread);
	return row;
}

void
thread_row_free(ThreadRow *row)
{
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		g_free(G_STRUCT_MEMBER(char *, row, texts[i].offset));
	json_decref(row->waits);
	json_decref(row->indexed_keys);
	g_free(row);
}

bool
thread_row_exists(const Table *table, const char *thread)
{
	g_autofree char *key = id_key("thread/", thread);
	return table_has(table, key);
}

typedef struct {
	const size_t *few;
	size_t *counts;
	GPtrArray *rows;
} RowCensus;

static bool
count_row(G_GNUC_UNUSED const char *key, const char *value, size_t size, void *data)
{
	RowCensus *census = data;
	State state = STATE_QUEUED;
	while (state < STATE_COUNT &&
	    !json_leads_with(value, size, "state", state_name(state)))
		state++;
	if (state == STATE_COUNT || census->counts[state]++ >= census->few[state])
		return true;
	g_autoptr(json_t) json = json_from_text(value, size, NULL);
	if (field_str(json, "name"))
		g_ptr_array_add(census->rows, thread_row_from_json(json));
	return true;
}

GPtrArray *
thread_row_census(
    const Table *table, const size_t few[STATE_COUNT], size_t counts[STATE_COUNT])
{
	RowCensus census = { few, counts,
		g_ptr_array_new_with_free_func((GDestroyNotify)thread_row_free) };
	memset(counts, 0, STATE_COUNT * sizeof *counts);
	table_scan(table, "thread/", count_row, &census);
	return census.rows;
}

GPtrArray *
thread_row_list(const Table *table, unsigned states)
{
	size_t few[STATE_COUNT], counts[STATE_COUNT];
	for (State state = 0; state < STATE_COUNT; state++)
		few[state] = states & STATE_BIT(state) ? G_MAXSIZE : 0;
	return thread_row_census(table, few, counts);
}

static char *
thread_row_await_prefix(const char *key)
{
	return id_subkey("await/", key, "");
}

json_t *
thread_row_waiters(const Table *table, const char *key)
{
	g_autofree char *prefix = thread_row_await_prefix(key);
	return table_values(table, prefix);
}

/* Takes prefix. */
static void
index_row(Store *store, char *prefix, const ThreadRow *row, bool present)
{
	g_autofree char *key = id_key(prefix, row->name);
	g_free(prefix);
	if (present)
		store_put(store, key, json_string(row->name));
	else
		store_delete(store, key);
}

static char *
wake_prefix(Time when)
{
	return g_strdup_printf("wake/%018" G_GINT64_FORMAT "/", when);
}

/* Sets the index rows of the keys that are not among others. */
static void
index_keys(Store *store, const ThreadRow *row, const json_t *keys, const json_t *others,
    bool present)
{
	for (size_t i = 0; i < json_array_size(keys); i++) {
		const char *key = json_string_value(json_array_get(keys, i));
		if (!strings_have(others, key))
			index_row(store, thread_row_await_prefix(key), row, present);
	}
}

static void
update_indexes(Store *store, ThreadRow *row)
{
	Time wake = wake_time(row);
	if (wake != row->indexed_wake) {
		if (row->indexed_wake)
			index_row(store, wake_prefix(row->indexed_wake), row, false);
		if (wake)
			index_row(store, wake_prefix(wake), row, true);
		row->indexed_wake = wake;
	}
	g_autoptr(json_t) before = row->indexed_keys;
	row->indexed_keys = keys_of(row);
	index_keys(store, row, before, row->indexed_keys, false);
	index_keys(store, row, row->indexed_keys, before, true);
}

void
thread_row_save(Store *store, ThreadRow *row)
{
	g_autofree char *key = id_key("thread/", row->name);
	if (state_is_final(row->state)) {
		row->not_before = 0;
		json_array_clear(row->waits);
		store_delete(store, key);
	} else {
		store_put(store, key, thread_row_to_json(row));
	}
	update_indexes(store, row);
}

void
thread_row_set(ThreadRow *row, State state, Time now, const char *reason)
{
	row->state = state;
	row->since = now;
	row->not_before = 0;
	thread_row_set_text(&row->reason, reason);
}

void
thread_row_set_hold(ThreadRow *row, Hold hold)
{
	char *text = hold_to_text(hold);
	g_free(row->hold_text);
	row->hold_text = text;
	row->hold = hold_from_text(text);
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
	const Row *first = rows->pdata[0];
	*thread = g_strdup(json_string_value(first->value));
	return g_ascii_strtoll(first->name, NULL, 10);
}

json_t *
thread_row_some_waiting(const Table *table, size_t limit)
{
	json_t *names = json_array();
	for (const char *const *index = (const char *[]){ "wake/", "await/", NULL };
	     *index; index++) {
		g_autoptr(GPtrArray) rows = table_rows(table, *index, limit);
		for (guint i = 0; i < rows->len; i++)
			strings_add(names,
			    json_string_value(((const Row *)rows->pdata[i])->value));
	}
	return names;
}
