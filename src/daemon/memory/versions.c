#include "daemon/memory/versions.h"

#include "base/file.h"
#include "base/text.h"
#include "memory/place.h"

void
versions_keep(Desk *desk, const char *path, GBytes *bytes)
{
	g_autofree char *folder = place_versions(path);
	if (!folder || !bytes)
		return;
	g_autofree char *digest =
	    text_digest(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	g_autoptr(GPtrArray) names = file_list(desk->root, folder);
	if (names->len && g_str_has_suffix(names->pdata[names->len - 1], digest))
		return;
	Time now = desk_now(desk);
	g_autofree char *time = time_format_as(now, desk->config->zone, "%F-%H%M%S");
	g_autofree char *copy = g_strdup_printf(
	    "%s/%s-%06d-%s", folder, time, (int)(now % G_USEC_PER_SEC), digest);
	store_create(desk->store, copy, bytes);
}

void
versions_move(Desk *desk, const char *from, const char *to, GBytes *current)
{
	g_autofree char *old = place_versions(from), *new = place_versions(to);
	g_autoptr(GPtrArray) names = old && new ? file_list(desk->root, old) : NULL;
	for (guint i = 0; names && i < names->len; i++) {
		g_autofree char *source = g_build_filename(old, names->pdata[i], NULL);
		g_autofree char *target = g_build_filename(new, names->pdata[i], NULL);
		g_autoptr(GBytes) bytes = store_read(desk->store, source, MIB, NULL);
		if (!bytes)
			continue;
		/* The note itself is copied anew once it is seen at its new path. */
		if (i + 1 < names->len || !g_bytes_equal(bytes, current))
			store_create(desk->store, target, bytes);
		store_replace(desk->store, source, bytes, NULL);
	}
}
