#include "forget/attachments.h"

#include <string.h>

#include "base/file.h"
#include "base/kept.h"

#define MAX_TEXT (256 * MIB)

json_t *
attachments_of(int root, GBytes *transcript)
{
	g_autoptr(json_t) named = json_array();
	kept_find(g_bytes_get_data(transcript, NULL), named);
	json_t *paths = json_array();
	for (size_t i = 0; i < json_array_size(named); i++) {
		const char *path = json_string_value(json_array_get(named, i));
		if (file_exists(root, path))
			strings_add(paths, path);
		/* The part of a long text that was left out may name further attachments.
		 */
		g_autoptr(GBytes) whole = g_str_equal(kept_own_name(path), KEPT_WHOLE)
		    ? file_read_beneath(root, path, MAX_TEXT, NULL)
		    : NULL;
		if (whole)
			kept_find(g_bytes_get_data(whole, NULL), named);
	}
	return paths;
}

void
attachments_spare(json_t *attachments, GBytes *other, GPtrArray *shared)
{
	for (size_t i = json_array_size(attachments); i-- > 0;) {
		const char *path = json_string_value(json_array_get(attachments, i));
		if (!strstr(g_bytes_get_data(other, NULL), strrchr(path, '/') + 1))
			continue;
		g_ptr_array_add(shared, g_strdup(path));
		json_array_remove(attachments, i);
	}
}
