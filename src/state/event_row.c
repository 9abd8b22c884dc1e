#include "state/event_row.h"

#include "base/id.h"

#define PREFIX "event/"

typedef struct {
	EventVisit *visit;
	void *data;
} EventVisitor;

void
event_row_put(Store *store, const Event *event)
{
	g_autofree char *key = id_subkey(PREFIX, event->thread, event->uid);
	store_put(store, key, event_to_json(event));
}

void
event_row_delete(Store *store, const Event *event)
{
	g_autofree char *key = id_subkey(PREFIX, event->thread, event->uid);
	store_delete(store, key);
}

json_t *
event_row_get(const Table *table, const char *thread, const char *uid)
{
	g_autofree char *key = id_subkey(PREFIX, thread, uid);
	return table_get(table, key);
}

GPtrArray *
event_rows(const Table *table, const char *thread, size_t limit)
{
	g_autofree char *prefix = thread ? id_subkey(PREFIX, thread, "") : NULL;
	return table_rows(table, prefix ?: PREFIX, limit);
}

size_t
event_row_count(const Table *table)
{
	return table_count(table, PREFIX);
}

static bool
visit_row(G_GNUC_UNUSED const char *key, const char *value, size_t size, void *data)
{
	const EventVisitor *visitor = data;
	g_autoptr(json_t) json = json_from_text(value, size, NULL);
	Event event = event_from_json(json);
	visitor->visit(&event, visitor->data);
	return true;
}

void
event_row_foreach(const Table *table, EventVisit *visit, void *data)
{
	table_scan(table, PREFIX, visit_row, &(EventVisitor){ visit, data });
}
