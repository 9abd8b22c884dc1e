#include "approvals/pending.h"

#include <fcntl.h>
#include <string.h>

#include "approvals/arguments.h"
#include "base/file.h"

const char *
pending_kind(const Request *request)
{
	static const char *const kinds[] = { "call", "question", "limit" };
	return kinds[request->kind];
}

json_t *
pending_describe(const Request *request, GTimeZone *zone)
{
	g_autofree char *summary = request_summary(request);
	g_autofree char *arguments =
	    request->args ? arguments_format(request->args) : NULL;
	g_autofree char *created = time_format(request->created, zone);
	g_autofree char *expires = time_format(request->expires, zone);
	g_autofree char *path = request_path(request->id, FOLDER_PENDING);
	json_t *entry =
	    json_pack("{ss ss ss* ss* ss ss* ss ss* ss* sO* ss* ss* sb ss ss si so ss}",
	        "id", request->id, "kind", pending_kind(request), "thread",
	        request->thread, "timer", request_waiter(request, 0).settings.timer,
	        "tool", request->tool, "risk", request->risk, "summary", summary, "why",
	        request->why, "reason", request->reason, "args", request->args,
	        "arguments", arguments, "preview", field_str(request->bound, "preview"),
	        "tainted", request->tainted, "created", created, "expires", expires,
	        "needs", request->needs, "votes", request_voters(request), "path", path);
	field_set_str(entry, "changed", request->change);
	if (json_object_size(request->texts))
		json_object_set(entry, "texts", request->texts);
	field_set_flag(entry, "private", request->private);
	field_set_flag(entry, "always", request->offers_always);
	field_set_str(entry, "trust", *request->trust ? request->trust : NULL);
	return entry;
}

typedef struct {
	int folder;
	Time now;
	size_t limit;
	GPtrArray *ids;
} PendingScan;

static bool
add_if_waiting(
    const char *key, const char *expires, G_GNUC_UNUSED size_t size, void *data)
{
	PendingScan *scan = data;
	const char *id = strrchr(key, '/') + 1;
	g_autofree char *name = g_strconcat(id, ".md", NULL);
	if (scan->now < g_ascii_strtoll(expires, NULL, 10) &&
	    file_exists(scan->folder, name))
		g_ptr_array_add(scan->ids, g_strdup(id));
	return !scan->limit || scan->ids->len < scan->limit;
}

GPtrArray *
pending_ids(int root, const Table *table, Time now, size_t limit)
{
	g_autoptr(GPtrArray) first = table_rows(table, "request-open/", 1);
	if (!first->len)
		return g_ptr_array_new();
	autoclose int folder =
	    openat(root, folder_path(FOLDER_PENDING), O_PATH | O_DIRECTORY | O_CLOEXEC);
	PendingScan scan = { folder, now, limit, g_ptr_array_new_with_free_func(g_free) };
	table_scan(table, "request-open/", add_if_waiting, &scan);
	return scan.ids;
}

json_t *
pending_list(int root, const Table *table, Time now, GTimeZone *zone, size_t limit)
{
	g_autoptr(GPtrArray) ids = pending_ids(root, table, now, limit);
	json_t *list = json_array();
	for (guint i = 0; i < ids->len; i++) {
		g_autoptr(Request) request = request_load(table, ids->pdata[i]);
		json_array_append_new(list, pending_describe(request, zone));
	}
	return list;
}

size_t
pending_count(int root, const Table *table, Time now)
{
	g_autoptr(GPtrArray) ids = pending_ids(root, table, now, 0);
	return ids->len;
}
