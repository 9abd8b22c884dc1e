#include "approvals/pending.h"

#include <string.h>

#include "approvals/arguments.h"
#include "base/file.h"

json_t *
pending_describe(const Request *request, GTimeZone *zone)
{
	static const char *const kinds[] = { "call", "question", "limit" };
	g_autofree char *summary = request_summary(request);
	g_autofree char *arguments =
	    request->args ? arguments_format(request->args) : NULL;
	g_autofree char *created = time_format(request->created, zone);
	g_autofree char *expires = time_format(request->expires, zone);
	g_autofree char *path = request_path(request->id, FOLDER_PENDING);
	json_t *entry =
	    json_pack("{ss ss ss* ss* ss ss* ss ss* ss* sO* ss* ss* sb ss ss si so ss}",
	        "id", request->id, "kind", kinds[request->kind], "thread",
	        request->thread, "timer", request_waiter(request, 0).settings.timer,
	        "tool", request->tool, "risk", request->risk, "summary", summary, "why",
	        request->why, "reason", request->reason, "args", request->args,
	        "arguments", arguments, "preview", field_str(request->bound, "preview"),
	        "tainted", request->tainted, "created", created, "expires", expires,
	        "needs", request->needs, "votes", request_voters(request), "path", path);
	field_set_flag(entry, "private", request->private);
	field_set_flag(entry, "always", request->offers_always);
	field_set_str(entry, "trust", *request->trust ? request->trust : NULL);
	return entry;
}

typedef struct {
	GHashTable *names; /* in pending/ */
	Time now;
	GPtrArray *ids;
} PendingScan;

static bool
add_if_waiting(
    const char *key, const char *expires, G_GNUC_UNUSED size_t size, void *data)
{
	PendingScan *scan = data;
	const char *id = strrchr(key, '/') + 1;
	g_autofree char *name = g_strconcat(id, ".md", NULL);
	if (g_hash_table_contains(scan->names, name) &&
	    scan->now < g_ascii_strtoll(expires, NULL, 10))
		g_ptr_array_add(scan->ids, g_strdup(id));
	return true;
}

static GPtrArray *
waiting_ids(int root, const Table *table, Time now)
{
	g_autoptr(GPtrArray) first = table_rows(table, "request-open/", 1);
	if (!first->len)
		return g_ptr_array_new();
	g_autoptr(GPtrArray) files = file_list(root, folder_path(FOLDER_PENDING));
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < files->len; i++)
		g_hash_table_add(names, files->pdata[i]);
	PendingScan scan = { names, now, g_ptr_array_new_with_free_func(g_free) };
	table_scan(table, "request-open/", add_if_waiting, &scan);
	return scan.ids;
}

json_t *
pending_list(int root, const Table *table, Time now, GTimeZone *zone, size_t limit)
{
	g_autoptr(GPtrArray) ids = waiting_ids(root, table, now);
	json_t *list = json_array();
	for (guint i = 0; i < ids->len && (!limit || i < limit); i++) {
		g_autoptr(Request) request = request_load(table, ids->pdata[i]);
		json_array_append_new(list, pending_describe(request, zone));
	}
	return list;
}

size_t
pending_count(int root, const Table *table, Time now)
{
	g_autoptr(GPtrArray) ids = waiting_ids(root, table, now);
	return ids->len;
}
