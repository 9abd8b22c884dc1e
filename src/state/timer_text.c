#include "state/timer_text.h"

#include "base/id.h"
#include "state/digest_key.h"
#include "timers/timer.h"

#define ROWS "timer-text/"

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
	g_autofree char *digest = keyed_digest(store, row);
	g_autofree char *key = id_key(ROWS, digest);
	store_put(store, key, row);
	json_object_del(fields, "urls");
	json_object_del(fields, "watch");
	field_set_str(fields, "digest", digest);
	field_set_str(fields, "text", TIMER_STUB);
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
