#include "forget/attachments.h"

#include <string.h>

#include "base/file.h"
#include "base/kept.h"
#include "base/message.h"

#define MAX_TEXT (256 * MIB)

/* The copies that went out with the thread's messages. Each path is a string of JSON. */
static void
add_sent_files(int root, const char *transcript, json_t *paths)
{
	for (const char *at = transcript; (at = strstr(at, "\"" MESSAGE_FILES_DIR "/"));
	     at++) {
		g_autoptr(json_t) path =
		    json_loads(at, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, NULL);
		if (path && file_exists(root, json_string_value(path)))
			strings_add(paths, json_string_value(path));
	}
}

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
	add_sent_files(root, g_bytes_get_data(transcript, NULL), paths);
	return paths;
}

void
attachments_spare(json_t *attachments, GBytes *other, GPtrArray *shared)
{
	for (size_t i = json_array_size(attachments); i-- > 0;) {
		const char *path = json_string_value(json_array_get(attachments, i));
		const char *unique =
		    path_within(path, MESSAGE_FILES_DIR) ?: strrchr(path, '/') + 1;
		if (!strstr(g_bytes_get_data(other, NULL), unique))
			continue;
		g_ptr_array_add(shared, g_strdup(path));
		json_array_remove(attachments, i);
	}
}
