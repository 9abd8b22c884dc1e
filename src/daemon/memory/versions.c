#include "daemon/memory/versions.h"

#include "base/file.h"
#include "base/id.h"
#include "memory/place.h"

void
versions_keep(Desk *desk, const char *path, GBytes *bytes)
{
	g_autofree char *folder = place_versions(path);
	if (!folder || !bytes)
		return;
	g_autofree char *time =
	    time_format_as(desk_now(desk), desk->config->zone, "%F-%H%M%S");
	g_autofree char *id = id_new(desk_now(desk));
	g_autofree char *copy = g_strdup_printf("%s/%s-%s", folder, time, id);
	store_create(desk->store, copy, bytes);
}

void
versions_move(Desk *desk, const char *from, const char *to)
{
	g_autofree char *old = place_versions(from), *new = place_versions(to);
	g_autoptr(GPtrArray) names = old && new ? file_list(desk->root, old) : NULL;
	for (guint i = 0; names && i < names->len; i++) {
		g_autofree char *source = g_build_filename(old, names->pdata[i], NULL);
		g_autofree char *target = g_build_filename(new, names->pdata[i], NULL);
		g_autoptr(GBytes) bytes = store_read(desk->store, source, MIB, NULL);
		if (!bytes)
			continue;
		store_create(desk->store, target, bytes);
		store_replace(desk->store, source, bytes, NULL);
	}
}
