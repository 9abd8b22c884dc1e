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
	return json_pack("{ss ss ss* ss ss* ss ss* ss* sO* ss* ss* sb ss ss si so ss}",
	    "id", request->id, "kind", kinds[request->kind], "thread", request->thread,
	    "tool", request->tool, "risk", request->risk, "summary", summary, "why",
	    request->why, "reason", request->reason, "args", request->args, "arguments",
	    arguments, "preview", field_str(request->bound, "preview"), "tainted",
	    request->tainted, "created", created, "expires", expires, "needs",
	    request->needs, "votes", request_voters(request), "path", path);
}

static int
by_age(const void *a, const void *b)
{
	Time first = (*(Request *const *)a)->created,
	     second = (*(Request *const *)b)->created;
	return (first > second) - (first < second);
}

static GPtrArray *
load_waiting(int root, const Table *table, Time now)
{
	GPtrArray *requests =
	    g_ptr_array_new_with_free_func((GDestroyNotify)request_free);
	g_autoptr(GPtrArray) names = file_list(root, folder_path(FOLDER_PENDING));
	for (guint i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];
		g_autofree char *id = request_id_from(name);
		g_autoptr(Request) request = strcmp(strchrnul(name, '.'), ".md") == 0
		    ? request_load(table, id)
		    : NULL;
		if (request && request->stage == STAGE_OPEN && now < request->expires)
			g_ptr_array_add(requests, g_steal_pointer(&request));
	}
	return requests;
}

json_t *
pending_list(int root, const Table *table, Time now, GTimeZone *zone, size_t limit)
{
	g_autoptr(GPtrArray) requests = load_waiting(root, table, now);
	g_ptr_array_sort(requests, by_age);
	json_t *list = json_array();
	for (guint i = 0; i < requests->len && (!limit || i < limit); i++)
		json_array_append_new(list, pending_describe(requests->pdata[i], zone));
	return list;
}

size_t
pending_count(int root, const Table *table, Time now)
{
	g_autoptr(GPtrArray) requests = load_waiting(root, table, now);
	return requests->len;
}
