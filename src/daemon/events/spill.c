#include "daemon/events/spill.h"

#include <string.h>

#include <zlib.h>

#include "base/file.h"
#include "base/layout.h"
#include "base/media.h"
#include "base/text.h"

#define LARGE (12 * KIB)

/* Model APIs refuse an image or PDF larger than this, once it is encoded. */
#define LARGEST_MEDIA (20 * MIB)

/* The same bytes get the same name. A digest of all of them would stall the loop. */
static char *
fingerprint(GBytes *bytes)
{
	size_t size = 0;
	const Bytef *start = g_bytes_get_data(bytes, &size);
	g_autofree char *digest = text_digest(start, MIN(size, MIB));
	return size <= MIB
	    ? g_strndup(digest, 10)
	    : g_strdup_printf("%.10s%08lx", digest, crc32_z(0, start, size));
}

static char *
keep(Desk *desk, const char *name, GBytes *bytes)
{
	g_autofree char *digest = fingerprint(bytes);
	g_autofree char *safe =
	    g_strcanon(g_strdup(name + strlen(name) - MIN(strlen(name), 60)),
	        G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-", '_');
	char *path = g_strdup_printf(KEPT_DIR "/%s-%s", digest, safe);
	store_create(desk->store, path, bytes);
	return path;
}

char *
spill_text(Desk *desk, const char *text)
{
	/* Leave room for the remark, so that what was cut once is not cut again. */
	if (strlen(text) <= LARGE + 512)
		return g_strdup(text);
	g_autoptr(GBytes) bytes = g_bytes_new(text, strlen(text));
	g_autofree char *path = keep(desk, "whole.txt", bytes);
	return text_clip(text, LARGE, path);
}

char *
spill_file(Desk *desk, const char *name, GBytes *bytes, json_t *media)
{
	size_t size = 0;
	const char *start = g_bytes_get_data(bytes, &size);
	g_autofree char *title = text_line(name, 100);
	const char *secret = secrets_find_in(desk->secrets, bytes);
	if (secret)
		return g_strdup_printf(
		    "[The attachment %s holds the secret %s, and was not kept.]", title,
		    secret);

	/* A tool may change the copy in work/, but not what a model has seen. */
	const char *type = media_type(start, size);
	if (type && media && size <= LARGEST_MEDIA) {
		g_autofree char *digest = text_digest(start, size);
		g_autofree char *snapshot = g_build_filename(MEDIA_DIR, digest, NULL);
		store_create(desk->store, snapshot, bytes);
		json_array_append_new(
		    media, json_pack("{ss ss}", "type", type, "path", snapshot));
	}
	g_autofree char *path = keep(desk, name, bytes), *amount = g_format_size(size);
	return g_strdup_printf("[Attachment %s, %s, kept as %s]", title, amount, path);
}
