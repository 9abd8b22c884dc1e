/*
 * rescan.c - find what changed under approvals/ while nothing was watching.
 *
 * What was moved to approved/ or rejected/ is looked at straight away. pending/
 * may be large, so it is gone through in slices, when there is nothing else to do.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "daemon/approvals/internal.h"

#define RESCAN_AT_ONCE 200

/* Reads a pending file only if its change time is later than the last rescan's. */
static void
rescan_one(Desk *desk, const char *name)
{
	Requests *requests = desk->requests;
	g_autofree char *path = g_build_filename(folder_path(FOLDER_PENDING), name, NULL);
	struct stat status;
	bool there = fstatat(desk->root, path, &status, AT_SYMLINK_NOFOLLOW) == 0;
	gint64 changed = there ? time_from_timespec(status.st_ctim) : 0;
	requests->newest = MAX(requests->newest, changed);
	if (!there || changed > requests->rescanned)
		folder_watch_check(desk, name, false);
}

static bool
add_file_name(const char *key, G_GNUC_UNUSED const char *value, G_GNUC_UNUSED size_t size,
    void *names)
{
	g_ptr_array_add(names, g_strconcat(key + strlen("request/"), ".md", NULL));
	return true;
}

/* Looks at the strays in pending/, and returns the names of the requests' files. */
static GPtrArray *
begin_rescan(Desk *desk)
{
	Requests *requests = desk->requests;
	g_autoptr(json_t) rescanned = table_get(desk->table, "request-swept");
	requests->newest = requests->rescanned = json_integer_value(rescanned);
	GPtrArray *open = g_ptr_array_new_with_free_func(g_free);
	table_scan(desk->table, "request/", add_file_name, open);

	g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < open->len; i++)
		g_hash_table_add(known, open->pdata[i]);
	g_autoptr(GPtrArray) names = file_list(desk->root, folder_path(FOLDER_PENDING));
	for (guint i = 0; i < names->len; i++)
		if (!g_hash_table_contains(known, names->pdata[i]))
			folder_watch_check(desk, names->pdata[i], false);
	return open;
}

static gboolean
rescan_some(void *data)
{
	Desk *desk = data;
	Requests *requests = desk->requests;
	if (!requests->to_rescan)
		requests->to_rescan = begin_rescan(desk);
	GPtrArray *names = requests->to_rescan;
	for (int i = 0; i < RESCAN_AT_ONCE && names->len; i++) {
		g_autofree char *name = g_ptr_array_steal_index(names, names->len - 1);
		rescan_one(desk, name);
	}
	if (names->len)
		return G_SOURCE_CONTINUE;

	if (requests->newest > requests->rescanned && !history_is_frozen(desk))
		store_put(desk->store, "request-swept", json_integer(requests->newest));
	g_clear_pointer(&requests->to_rescan, g_ptr_array_unref);
	requests->rescan_source = 0;
	return G_SOURCE_REMOVE;
}

void
folder_watch_rescan(Desk *desk)
{
	for (Folder folder = FOLDER_APPROVED; folder < FOLDER_CLOSED; folder++) {
		g_autoptr(GPtrArray) names = file_list(desk->root, folder_path(folder));
		for (guint i = 0; i < names->len; i++)
			folder_watch_check(desk, names->pdata[i], false);
	}
	Requests *requests = desk->requests;
	g_clear_pointer(&requests->to_rescan, g_ptr_array_unref);
	if (!requests->rescan_source)
		requests->rescan_source =
		    g_idle_add_full(G_PRIORITY_LOW, rescan_some, desk, NULL);
}
