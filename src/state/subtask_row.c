#include "state/subtask_row.h"

#include "base/id.h"

#define PREFIX "subtask/"

SubtaskRow
subtask_row_from_json(const json_t *json)
{
	return (SubtaskRow){
		.thread = field_str(json, "thread"),
		.group = field_str(json, "group"),
		.debt = debt_from_json(json),
		.settings = thread_settings_from_json(json_object_get(json, "settings")),
		.report = json_object_get(json, "report"),
	};
}

void
subtask_row_put(Store *store, const char *parent, const SubtaskRow *row)
{
	g_autofree char *key = id_subkey(PREFIX, parent, row->thread);
	json_t *value = json_pack("{ss ss* so* sO*}", "thread", row->thread, "group",
	    row->group, "settings", thread_settings_to_json(&row->settings), "report",
	    row->report);
	store_put(store, key, debt_add_to_json(value, row->debt));
}

void
subtask_row_delete(Store *store, const char *parent, const char *child)
{
	g_autofree char *key = id_subkey(PREFIX, parent, child);
	store_delete(store, key);
}

json_t *
subtask_row_get(const Table *table, const char *parent, const char *child)
{
	g_autofree char *key = id_subkey(PREFIX, parent, child);
	return table_get(table, key);
}

json_t *
subtask_rows(const Table *table, const char *parent)
{
	g_autofree char *prefix = id_subkey(PREFIX, parent, "");
	return table_values(table, prefix);
}

static char *
spend_key(const char *root)
{
	return id_key("subtask-spend/", root);
}

bool
shared_spend_get(const Table *table, const char *root, SharedSpend *spend)
{
	g_autofree char *key = spend_key(root);
	g_autoptr(json_t) row = table_get(table, key);
	*spend = (SharedSpend){ spend_from_json(json_object_get(row, "root")),
		spend_from_json(json_object_get(row, "subtasks")),
		spend_from_json(json_object_get(row, "granted")) };
	return row != NULL;
}

void
shared_spend_put(Store *store, const char *root, SharedSpend spend)
{
	g_autofree char *key = spend_key(root);
	store_put(store, key,
	    json_pack("{so so so}", "root", spend_to_json(spend.root), "subtasks",
	        spend_to_json(spend.subtasks), "granted", spend_to_json(spend.granted)));
}

void
shared_spend_delete(Store *store, const char *root)
{
	g_autofree char *key = spend_key(root);
	if (table_has(store_table(store), key))
		store_delete(store, key);
}
