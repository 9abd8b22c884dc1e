#include "state/timer_text.h"

#include "base/error.h"
#include "base/front.h"
#include "base/id.h"
#include "base/text.h"
#include "state/digest_key.h"

#define ROWS "timer-text/"

static const char *const schedule_keys[] = { "cron", "every", "at", "start" };

bool
timer_is_stub(const json_t *fields)
{
	return field_str(fields, "digest") && field_is(fields, "text", TIMER_STUB);
}

void
timer_text_seal(Store *store, const char *name, json_t *fields)
{
	json_t *row = json_pack("{ss sO sO* sO*}", "name", name, "text",
	    json_object_get(fields, "text"), "urls", json_object_get(fields, "urls"),
	    "watch", json_object_get(fields, "watch"));
	json_t *schedule = json_object();
	for (size_t i = 0; i < G_N_ELEMENTS(schedule_keys); i++) {
		field_set_str(
		    schedule, schedule_keys[i], field_str(fields, schedule_keys[i]));
		json_object_del(fields, schedule_keys[i]);
	}
	json_object_set_new(row, "schedule", schedule);
	g_autofree char *digest = keyed_digest(store, row);
	g_autofree char *key = id_key(ROWS, digest);
	store_put(store, key, row);
	json_object_del(fields, "urls");
	json_object_del(fields, "watch");
	field_set_str(fields, "digest", digest);
	field_set_str(fields, "text", TIMER_STUB);
}

static bool
has_schedule(const char *text)
{
	for (size_t i = 0; i < G_N_ELEMENTS(schedule_keys); i++) {
		g_autofree char *value = front_value(text, schedule_keys[i], 1);
		if (value)
			return true;
	}
	return false;
}

static GBytes *
with_schedule(const char *text, json_t *schedule)
{
	char *whole = g_strdup(text);
	const char *key;
	json_t *value;
	json_object_foreach(schedule, key, value) {
		g_autofree char *before = whole, *quoted = json_to_text(value);
		g_autofree char *line = g_strdup_printf("%s: %s\n", key, quoted);
		whole = front_with_lines(before, key, line);
	}
	return bytes_take_text(whole);
}

Timer *
timer_text_parse(const Table *table, GBytes *bytes, const char *path, Zones *zones,
    Time now, GError **err)
{
	const char *text = bytes_are_text(bytes) ? g_bytes_get_data(bytes, NULL) : "";
	g_autofree char *digest = front_value(text, "digest", 100);
	if (!digest)
		return timer_parse(bytes, path, zones, now, err);
	g_autofree char *key = id_key(ROWS, digest);
	g_autoptr(json_t) row = table ? table_get(table, key) : NULL;
	if (!row && strstr(text, TIMER_STUB)) {
		fail(err, EX_DATAERR,
		    "%s: its private text is not in this desk, since git does not carry it; write a schedule and a text in its place",
		    path);
		return NULL;
	}
	g_autoptr(GBytes) whole = has_schedule(text)
	    ? g_bytes_ref(bytes)
	    : with_schedule(text, json_object_get(row, "schedule"));
	return timer_parse(whole, path, zones, now, err);
}

json_t *
timer_text_unseal(const Table *table, const json_t *fields)
{
	g_autofree char *key =
	    timer_is_stub(fields) ? id_key(ROWS, field_str(fields, "digest")) : NULL;
	g_autoptr(json_t) row = key ? table_get(table, key) : NULL;
	if (key && !row)
		return NULL;
	json_t *whole = json_copy((json_t *)fields);
	field_set_str(whole, "text", field_str(row, "text"));
	field_set_array(whole, "urls", json_object_get(row, "urls"));
	field_set_array(whole, "watch", json_object_get(row, "watch"));
	return whole;
}

void
timer_text_follow(Store *store, int root, const char *name, const json_t *fields)
{
	g_autofree char *key =
	    timer_is_stub(fields) ? id_key(ROWS, field_str(fields, "digest")) : NULL;
	g_autoptr(json_t) row = key ? table_get(store_table(store), key) : NULL;
	if (!row || field_is(row, "name", name))
		return;
	g_autofree char *earlier = timer_path(field_str(row, "name"));
	if (file_exists(root, earlier))
		return;
	field_set_str(row, "name", name);
	store_put(store, key, g_steal_pointer(&row));
}

void
timer_text_forget(Store *store, const char *name)
{
	g_autoptr(GPtrArray) rows = table_rows(store_table(store), ROWS, 0);
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		if (field_is(row->value, "name", name))
			store_delete(store, row->key);
	}
}
