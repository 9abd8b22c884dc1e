#include "daemon/events/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/kept.h"
#include "base/layout.h"
#include "base/media.h"
#include "base/text.h"
#include "base/workdir.h"

#define LARGE (12 * KIB)

/* The APIs take less than this, once it is encoded. */
#define LARGEST_MEDIA (20 * MIB)

#define PERMANENT "permanent/"

/* There is room for the remark, so that what was cut once is not cut again. */
bool
spill_is_needed(const char *text)
{
	return text && strlen(text) > LARGE + 512;
}

static bool
check_writable(int root, const char *dir, GError **err)
{
	autoclose int fd = file_open_beneath(root, dir, O_PATH | O_DIRECTORY);
	if (fd < 0 && errno == ENOENT && !g_str_equal(dir, ".")) {
		g_autofree char *above = g_path_get_dirname(dir);
		return check_writable(root, above, err);
	}
	if (fd < 0)
		return fail(
		    err, EX_CANTCREAT, "%s is no folder, or lies behind a symlink", dir);
	return faccessat(fd, ".", W_OK | X_OK, 0) == 0 ||
	    fail_errno(err, "write in %s", dir);
}

/*
 * The store gives way to whatever blocks a path outside the spool, so look first. A
 * missing folder is left to the store, which tries again after an error of the disk.
 */
bool
spill_check(Desk *desk, bool private, GError **err)
{
	return check_writable(desk->root, private ? PRIVATE_KEPT_DIR : KEPT_DIR, err);
}

static bool
check_no_secret(Desk *desk, const char *name, GBytes *bytes, GError **err)
{
	const char *secret = secrets_find_in(desk->secrets, bytes);
	g_autofree char *title = text_line(name, 100);
	return !secret ||
	    fail(err, EX_DATAERR, "the attachment %s holds the secret %s", title, secret);
}

bool
spill_check_file(Desk *desk, const char *name, GBytes *bytes, GError **err)
{
	return check_no_secret(desk, name, bytes, err) && spill_check(desk, false, err);
}

/* Returns the absolute path. */
static char *
keep(Desk *desk, const char *name, GBytes *bytes, const char *digest, bool private)
{
	g_autofree char *path = kept_path(digest, name, private);
	g_autofree char *work = workdir_root(desk->path);
	store_create(desk->store, path, bytes);
	g_autofree char *absolute =
	    g_build_filename(work, path_within(path, "work"), NULL);
	return g_utf8_make_valid(absolute, -1);
}

char *
spill_whole(Desk *desk, const char *text, bool private)
{
	if (!spill_check(desk, private, NULL))
		return NULL;
	g_autoptr(GBytes) bytes = g_bytes_new(text, strlen(text));
	g_autofree char *digest = text_digest(text, strlen(text));
	return keep(desk, KEPT_WHOLE, bytes, digest, private);
}

char *
spill_text(Desk *desk, const char *text, bool private)
{
	if (!spill_is_needed(text))
		return g_strdup(text);
	g_autofree char *path = spill_whole(desk, text, private);
	return text_clip(text, LARGE, path);
}

char *
spill_digested_file(Desk *desk, const char *name, GBytes *bytes, const char *digest,
    json_t *media, bool private)
{
	size_t size = 0;
	const char *start = g_bytes_get_data(bytes, &size);
	g_autofree char *title = text_line(name, 100);
	g_autoptr(GError) err = NULL;
	if (!check_no_secret(desk, name, bytes, &err) ||
	    !spill_check(desk, private, &err))
		return g_strdup_printf(
		    "[Attachment %s was not kept: %s]", title, err->message);

	/* The model's copy is in the spool, so that a replay sends what it saw. */
	const char *type = media_type(start, size);
	if (type && media && size <= LARGEST_MEDIA) {
		g_autofree char *frozen = g_build_filename(MEDIA_DIR, digest, NULL);
		store_create(desk->store, frozen, bytes);
		json_array_append_new(
		    media, json_pack("{ss ss}", "type", type, "path", frozen));
	}
	g_autofree char *path = keep(desk, name, bytes, digest, private),
	                *amount = g_format_size(size);
	return g_strdup_printf("[Attachment %s, %s, kept as %s]", title, amount, path);
}

char *
spill_file(Desk *desk, const char *name, GBytes *bytes, json_t *media, bool private)
{
	g_autofree char *digest =
	    text_digest(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	return spill_digested_file(desk, name, bytes, digest, media, private);
}

static void
mark_permanent(Desk *desk, const char *text, bool also_long_text)
{
	g_autoptr(json_t) paths = json_array();
	kept_find(text ?: "", paths);
	for (size_t i = 0; i < json_array_size(paths); i++) {
		const char *path = json_string_value(json_array_get(paths, i));
		g_autofree char *key = g_strconcat(PERMANENT, path, NULL);
		if (path_within(path, "work") &&
		    (also_long_text || !g_str_equal(kept_own_name(path), KEPT_WHOLE)))
			store_put(desk->store, key, json_true());
	}
}

/* Long text that is piped to `send` is no file of the owner's: cron may send it hourly.
 */
void
spill_make_permanent(Desk *desk, const Event *event, const char *kept_text)
{
	if (!event_is_owners_message(event) && g_strcmp0(event->source, "send") != 0)
		return;
	mark_permanent(desk, kept_text, true);
	mark_permanent(desk, event->data, false);
}

void
spill_list_permanent(Desk *desk, GHashTable *paths)
{
	g_autoptr(GPtrArray) rows = table_rows(desk->table, PERMANENT, 0);
	for (guint i = 0; i < rows->len; i++) {
		const Row *row = rows->pdata[i];
		const char *path = row->key + strlen(PERMANENT);
		/* While the store is busy, the file may still be on its way. */
		if (store_is_busy(desk->store) || file_exists(desk->root, path))
			g_hash_table_add(paths, g_strdup(path));
		else
			store_delete(desk->store, row->key);
	}
}
