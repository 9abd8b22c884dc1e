#include "state/intent_row.h"

#define PREFIX "call/"

void
intent_row_put(
    Store *store, const char *call, const char *tool, const char *thread, Intent intent)
{
	g_autofree char *key = g_strconcat(PREFIX, call, NULL);
	store_put(store, key,
	    json_pack("{ss ss? sI sb sb}", "tool", tool, "thread", thread, "tries",
	        (json_int_t)intent.tries, "idempotent", intent.idempotent, "doubt",
	        intent.doubt));
}

bool
intent_row_get(const Table *table, const char *call, Intent *intent)
{
	g_autofree char *key = g_strconcat(PREFIX, call, NULL);
	g_autoptr(json_t) row = table_get(table, key);
	if (row && intent)
		*intent = (Intent){ .tries = field_int(row, "tries"),
			.idempotent = field_bool(row, "idempotent"),
			.doubt = field_bool(row, "doubt") };
	return row != NULL;
}

void
intent_row_delete(Store *store, const char *call)
{
	g_autofree char *key = g_strconcat(PREFIX, call, NULL);
	store_delete(store, key);
}

size_t
intent_row_count(const Table *table)
{
	return table_count(table, PREFIX);
}

void
intent_row_doubt_all(Store *store)
{
	g_autoptr(GPtrArray) rows = table_rows(store_table(store), PREFIX, 0);
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		intent_row_put(store, row->name, field_str(row->value, "tool"),
		    field_str(row->value, "thread"),
		    (Intent){ .tries = field_int(row->value, "tries"), .doubt = true });
	}
}
