#include "daemon/timers/watched.h"

#include <string.h>

#include "base/id.h"
#include "base/layout.h"
#include "base/text.h"
#include "daemon/outbox/send.h"
#include "extract/extract.h"

#define ROWS "timer-watch/"
#define NEW "timer-watch-new/"

static char *
id_of(const char *name, const char *url)
{
	g_autofree char *both = g_strconcat(name, "/", url, NULL);
	return text_digest(both, strlen(both));
}

static GBytes *
read_snapshot(Desk *desk, const char *id, char **path)
{
	*path = g_build_filename(WATCHED_DIR, id, NULL);
	return store_read(desk->store, *path, 2 * EXTRACT_LIMIT, NULL);
}

char *
watched_cause(const char *name, const char *url)
{
	g_autofree char *id = id_of(name, url);
	return id_subkey(ROWS, name, id);
}

json_t *
watched_get(Desk *desk, const char *name, const char *url)
{
	g_autofree char *key = watched_cause(name, url);
	return table_get(desk->table, key);
}

char *
watched_snapshot(Desk *desk, const char *name, const char *url)
{
	g_autofree char *id = id_of(name, url), *path = NULL;
	g_autoptr(GBytes) bytes = read_snapshot(desk, id, &path);
	return bytes ? text_decode_bytes(bytes, NULL) : NULL;
}

void
watched_put(
    Desk *desk, const char *name, const char *url, json_t *row, const char *snapshot)
{
	g_autofree char *id = id_of(name, url), *key = id_subkey(ROWS, name, id);
	g_autoptr(json_t) old = table_get(desk->table, key);
	if (!json_equal(old, row))
		store_put(desk->store, key, json_incref(row));
	if (!snapshot)
		return;
	g_autofree char *path = g_build_filename(WATCHED_DIR, id, NULL);
	g_autoptr(GBytes) bytes = bytes_take_text(g_strdup(snapshot));
	store_create(desk->store, path, bytes);
}

static void
forget(Desk *desk, const Row *row)
{
	g_autofree char *path = NULL;
	g_autoptr(GBytes) bytes = read_snapshot(desk, row->name, &path);
	if (bytes)
		store_replace(desk->store, path, bytes, NULL);
	messages_all_clear(desk, row->key);
	store_delete(desk->store, row->key);
}

void
watched_keep_only(Desk *desk, const char *name, const json_t *urls)
{
	g_autoptr(json_t) wanted = json_object();
	for (size_t i = 0; i < json_array_size(urls); i++) {
		g_autofree char *id =
		    id_of(name, json_string_value(json_array_get(urls, i)));
		json_object_set(wanted, id, json_true());
	}
	g_autofree char *prefix = id_subkey(ROWS, name, ""), *key = id_key(NEW, name);
	g_autoptr(GPtrArray) rows = table_rows(desk->table, prefix, 0);
	for (guint i = 0; i < rows->len; i++)
		if (json_object_del(wanted, ((const Row *)rows->pdata[i])->name) < 0)
			forget(desk, rows->pdata[i]);
	if (json_object_size(wanted))
		store_put(desk->store, key, json_pack("{ss}", "name", name));
}

GPtrArray *
watched_new_timers(Desk *desk, size_t limit)
{
	return table_rows(desk->table, NEW, limit);
}

void
watched_clear_new(Desk *desk, const char *name)
{
	g_autofree char *key = id_key(NEW, name);
	if (table_has(desk->table, key))
		store_delete(desk->store, key);
}
