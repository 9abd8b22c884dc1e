#include "state/timer_row.h"

#include "base/id.h"
#include "state/pause.h"

#define TIMER_ROWS "timer/"
#define RUN_ROWS "timer-run/"

static const char *const queue_prefixes[] = {
	[QUEUE_DUE] = "timer-queue/due/",
	[QUEUE_CHECK] = "timer-queue/check/",
	[QUEUE_PAUSED] = "timer-queue/paused/",
	[QUEUE_GONE] = "timer-queue/gone/",
};

static char *
records_prefix(const char *name)
{
	return id_subkey("timer-slots/", name, "");
}

static char *
record_key(const char *name, gint64 number)
{
	g_autofree char *prefix = records_prefix(name);
	return g_strdup_printf("%s%010" G_GINT64_FORMAT, prefix, number);
}

TimerRow *
timer_row_get(const Table *table, const char *name, Zones *zones)
{
	g_autofree char *key = id_key(TIMER_ROWS, name);
	g_autoptr(json_t) json = table_get(table, key);
	TimerRow *row = g_new(TimerRow, 1);
	*row = (TimerRow){
		.name = g_strdup(name),
		.cursor.schedule =
		    schedule_from_json(json_object_get(json, "schedule"), zones),
		.cursor.done = field_int(json, "done"),
		.cursor.ahead = field_int(json, "ahead"),
		.cursor.hold = fate_from_name(field_str(json, "hold")),
		.fired = field_int(json, "fired"),
		.thread = g_strdup(field_str(json, "thread")),
		.runs = field_int(json, "runs"),
		.records = field_int(json, "records"),
		.place = g_strdup(field_str(json, "place")),
		.extra = (ExtraFiring)field_int(json, "extra"),
		.extra_slot = field_int(json, "extra_slot"),
	};
	return row;
}

void
timer_row_free(TimerRow *row)
{
	g_free(row->name);
	g_free(row->thread);
	g_free(row->place);
	g_free(row);
}

bool
timer_row_has(const Table *table, const char *name)
{
	g_autofree char *key = id_key(TIMER_ROWS, name);
	return table_has(table, key);
}

GPtrArray *
timer_row_names(const Table *table, size_t limit)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) rows = table_rows(table, TIMER_ROWS, limit);
	for (guint i = 0; i < rows->len; i++)
		g_ptr_array_add(
		    names, g_strdup(field_str(((Row *)rows->pdata[i])->value, "name")));
	return names;
}

static void
enqueue(Store *store, TimerRow *row, Queue queue, Time time)
{
	if (row->place)
		store_delete(store, row->place);
	g_clear_pointer(&row->place, g_free);
	if (queue == QUEUE_NONE)
		return;
	g_autofree char *prefix =
	    g_strdup_printf("%s%018" G_GINT64_FORMAT "/", queue_prefixes[queue], time);
	row->place = id_key(prefix, row->name);
	store_put(store, row->place,
	    json_pack("{ss sI}", "name", row->name, "time", (json_int_t)time));
}

void
timer_row_put(Store *store, TimerRow *row, Queue queue, Time time)
{
	enqueue(store, row, queue, time);
	const Cursor *cursor = &row->cursor;
	g_autofree char *key = id_key(TIMER_ROWS, row->name);
	store_put(store, key,
	    json_pack("{ss so sI sI ss sI ss* sI sI ss* so* so*}", "name", row->name,
	        "schedule", schedule_to_json(&cursor->schedule), "done",
	        (json_int_t)cursor->done, "ahead", (json_int_t)cursor->ahead, "hold",
	        fate_name(cursor->hold), "fired", (json_int_t)row->fired, "thread",
	        row->thread, "runs", (json_int_t)row->runs, "records",
	        (json_int_t)row->records, "place", row->place, "extra",
	        row->extra ? json_integer(row->extra) : NULL, "extra_slot",
	        row->extra ? json_integer(row->extra_slot) : NULL));
}

void
timer_row_forget(Store *store, const TimerRow *row)
{
	g_autoptr(GPtrArray) records = timer_row_records(store_table(store), row->name);
	for (guint i = 0; i < records->len; i++)
		store_delete(store, ((Row *)records->pdata[i])->key);
	if (row->place)
		store_delete(store, row->place);
	g_autofree char *key = id_key(TIMER_ROWS, row->name);
	store_delete(store, key);
}

GPtrArray *
timer_row_queue(const Table *table, Queue queue, size_t limit)
{
	return table_rows(table, queue_prefixes[queue], limit);
}

json_t *
timer_row_upcoming(const Table *table, size_t limit)
{
	/* A timer that was paused by command leaves the queue only at its next slot. */
	size_t paused = pause_count(table, PAUSE_TIMER);
	g_autoptr(GPtrArray) rows = timer_row_queue(table, QUEUE_DUE, limit + paused);
	json_t *upcoming = json_array();
	for (guint i = 0; i < rows->len && json_array_size(upcoming) < limit; i++) {
		const json_t *json = ((Row *)rows->pdata[i])->value;
		if (!pause_is_set(table, PAUSE_TIMER, field_str(json, "name")))
			json_array_append_new(upcoming,
			    json_pack("{ss sI}", "name", field_str(json, "name"), "next",
			        (json_int_t)field_int(json, "time")));
	}
	return upcoming;
}

static json_t *
slots_to_json(const Slots *slots, const char *thread)
{
	return json_pack("{ss sI sI sI ss*}", "fate", fate_name(slots->fate), "first",
	    (json_int_t)slots->first, "last", (json_int_t)slots->last, "count",
	    (json_int_t)slots->count, "thread", thread);
}

Slots
slots_from_json(const json_t *record)
{
	return (Slots){
		.fate = fate_from_name(field_str(record, "fate")),
		.first = field_int(record, "first"),
		.last = field_int(record, "last"),
		.count = field_int(record, "count"),
	};
}

static bool
extend_last_record(Store *store, const TimerRow *row, const Slots *slots)
{
	g_autofree char *key = record_key(row->name, row->records);
	g_autoptr(json_t) record = table_get(store_table(store), key);
	Slots joined = slots_from_json(record);
	if (joined.fate != slots->fate || joined.last >= slots->first)
		return false;
	joined.last = slots->last;
	joined.count += slots->count;
	store_put(store, key, slots_to_json(&joined, NULL));
	return true;
}

void
timer_row_record(Store *store, TimerRow *row, const Slots *slots, const char *thread)
{
	if (!slots->count || (!thread && extend_last_record(store, row, slots)))
		return;
	g_autofree char *key = record_key(row->name, ++row->records);
	store_put(store, key, slots_to_json(slots, thread));
	if (row->records > LEDGER_RECORDS) {
		g_autofree char *oldest =
		    record_key(row->name, row->records - LEDGER_RECORDS);
		store_delete(store, oldest);
	}
	if (thread) {
		g_autofree char *run = id_subkey(RUN_ROWS, thread, row->name);
		store_put(store, run, json_pack("{ss}", "record", key));
		g_free(row->thread);
		row->thread = g_strdup(thread);
	}
}

void
timer_row_explain(Store *store, const TimerRow *row, int status, const char *errors)
{
	g_autofree char *key = record_key(row->name, row->records);
	json_t *record = table_get(store_table(store), key);
	json_object_set_new(record, "status", json_integer(status));
	field_set_str(record, "stderr", errors);
	store_put(store, key, record);
}

void
timer_row_postpone(Store *store, TimerRow *row, Time slot)
{
	row->extra = EXTRA_POSTPONED;
	row->extra_slot = slot;
	g_autofree char *key = id_subkey(RUN_ROWS, row->thread, row->name);
	json_t *run = table_get(store_table(store), key);
	field_set_str(run, "postponed", row->name);
	store_put(store, key, run);
}

Time
timer_row_next(const Table *table, const char *name)
{
	g_autofree char *key = id_key(TIMER_ROWS, name);
	g_autoptr(json_t) row = table_get(table, key);
	const char *place = field_str(row, "place");
	g_autoptr(json_t) entry =
	    place && g_str_has_prefix(place, queue_prefixes[QUEUE_DUE])
	    ? table_get(table, place)
	    : NULL;
	return field_int(entry, "time");
}

bool
timer_row_is_running(const Table *table, const TimerRow *row)
{
	g_autofree char *key =
	    row->thread ? id_subkey(RUN_ROWS, row->thread, row->name) : NULL;
	return key && table_has(table, key);
}

json_t *
timer_row_close(Store *store, const char *thread, Fate fate)
{
	json_t *postponed = json_array();
	g_autofree char *prefix = id_subkey(RUN_ROWS, thread, "");
	g_autoptr(GPtrArray) runs = table_rows(store_table(store), prefix, 0);
	for (guint i = 0; i < runs->len; i++) {
		const Row *run = runs->pdata[i];
		const char *key = field_str(run->value, "record");
		json_t *record = table_get(store_table(store), key);
		if (record) {
			field_set_str(record, "fate", fate_name(fate));
			store_put(store, key, record);
		}
		json_array_append(postponed, json_object_get(run->value, "postponed"));
		store_delete(store, run->key);
	}
	return postponed;
}

GPtrArray *
timer_row_records(const Table *table, const char *name)
{
	g_autofree char *prefix = records_prefix(name);
	return table_rows(table, prefix, 0);
}

json_t *
timer_row_fields(const Table *table, const char *name)
{
	g_autofree char *key = id_key(TIMER_FILE_ROWS, name);
	g_autoptr(json_t) row = table_get(table, key);
	return json_incref(json_object_get(row, "fields"));
}
