#include "state/held_row.h"

#include "base/id.h"

#define HELD "outbox-held/"

static char *
topic_key(const char *topic)
{
	g_autofree char *folded = g_utf8_casefold(topic, -1);
	return id_key("outbox-topic/", folded);
}

void
held_row_put(Store *store, const Message *message)
{
	json_t *row =
	    json_pack("{ss* ss*}", "topic", message->topic, "timer", message->timer);
	field_set_flag(row, "timed", message->timed);
	field_set_flag(row, "tainted", message->tainted);
	field_set_flag(row, "private", message->private);
	g_autofree char *key = id_key(HELD, message->id);
	store_put(store, key, row);
	g_autofree char *index = message->topic ? topic_key(message->topic) : NULL;
	if (index)
		store_put(store, index, json_string(message->id));
}

bool
held_row_take(Store *store, const char *id)
{
	g_autofree char *key = id_key(HELD, id);
	g_autoptr(json_t) row = table_get(store_table(store), key);
	g_autofree char *index =
	    field_str(row, "topic") ? topic_key(field_str(row, "topic")) : NULL;
	if (row)
		store_delete(store, key);
	if (index)
		store_delete(store, index);
	return field_bool(row, "timed");
}

char *
held_row_outdated_by(const Table *table, const Message *message)
{
	g_autofree char *index = topic_key(message->topic);
	g_autoptr(json_t) id = table_get(table, index);
	if (!id)
		return NULL;
	g_autofree char *key = id_key(HELD, json_string_value(id));
	g_autoptr(json_t) row = table_get(table, key);
	bool same_timer = message->timer && field_is(row, "timer", message->timer);
	bool both_owed = message->timed && field_bool(row, "timed") && !same_timer;
	return both_owed ? NULL : g_strdup(json_string_value(id));
}

GPtrArray *
held_rows(const Table *table, size_t limit)
{
	return table_rows(table, HELD, limit);
}
