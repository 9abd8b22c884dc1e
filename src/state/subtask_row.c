#include "state/subtask_row.h"

#include "base/id.h"

/* With an empty child, the prefix of all the parent's rows. */
static char *
row_key(const char *parent, const char *child)
{
	g_autofree char *key = id_key("subtask/", parent);
	g_autofree char *prefix = g_strconcat(key, "/", NULL);
	return id_key(prefix, child);
}

void
subtask_row_put(Store *store, const char *parent, const char *child, Debt debt)
{
	g_autofree char *key = row_key(parent, child);
	store_put(store, key, debt_add_to_json(json_pack("{ss}", "thread", child), debt));
}

bool
subtask_row_take(Store *store, const char *parent, const char *child, Debt *debt)
{
	g_autofree char *key = row_key(parent, child);
	g_autoptr(json_t) row = table_get(store_table(store), key);
	*debt = debt_from_json(row);
	if (row)
		store_delete(store, key);
	return row != NULL;
}

json_t *
subtask_row_children(const Table *table, const char *parent)
{
	g_autofree char *prefix = row_key(parent, "");
	g_autoptr(GPtrArray) rows = table_rows(table, prefix, 0);
	json_t *names = json_array();
	for (guint i = 0; i < rows->len; i++)
		json_array_append(names,
		    json_object_get(((const Row *)rows->pdata[i])->value, "thread"));
	return names;
}
