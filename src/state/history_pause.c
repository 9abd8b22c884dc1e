#include "state/history_pause.h"

#define ROW "audit/paused"

void
history_pause_set(Store *store, const char *cause)
{
	g_autofree char *known = history_pause_cause(store_table(store));
	g_autofree char *valid = cause ? g_utf8_make_valid(cause, -1) : NULL;
	if (!cause)
		store_delete(store, ROW);
	else if (g_strcmp0(known, valid) != 0)
		store_put(store, ROW, json_string(valid));
}

char *
history_pause_cause(const Table *table)
{
	g_autoptr(json_t) cause = table_get(table, ROW);
	return g_strdup(json_string_value(cause));
}
