/*
 * home.c - know the desk's own folder, and so tell a copy from a move.
 *
 * A folder keeps its inode and its time of birth through a rename, a reboot and a new
 * mount, and on a shared mount its inode is the same for every machine. A copy gets new
 * ones. So does a move to another file system, which is known by the original being gone.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "base/layout.h"
#include "base/mount.h"
#include "daemon/main/home.h"
#include "daemon/main/parts.h"
#include "daemon/main/restored.h"

#define ROW "home"

/* Has a stx_ino of 0 if there is no such file. */
static struct statx
status_of(int dir, const char *path)
{
	struct statx status;
	return statx(dir, path, 0, STATX_INO | STATX_BTIME, &status) == 0
	    ? status
	    : (struct statx){ 0 };
}

static json_int_t
device_of(const struct statx *status)
{
	return (json_int_t)makedev(status->stx_dev_major, status->stx_dev_minor);
}

/* This machine's name in the row; the id itself is not to be shown around. */
static json_int_t
machine(void)
{
	g_autofree char *id = file_read_text(AT_FDCWD, "/etc/machine-id", KIB, NULL);
	return g_str_hash(id && *id ? id : g_get_host_name());
}

/* Times of birth are left out where they may differ from one mount to the next. */
static json_t *
describe_home(const Desk *desk)
{
	struct statx spool = status_of(desk->root, "spool"),
	             log = status_of(desk->root, LOG_FILE);
	bool shared = mount_is_shared(desk->root);
	bool dated =
	    spool.stx_mask & STATX_BTIME && !shared && !mount_is_fuse(desk->root);
	g_autofree char *real = realpath(desk->path, NULL);
	g_autofree char *path = g_uri_escape_string(real ? real : desk->path, "/", TRUE);
	return json_pack("{ss sI sI sI sI sI sI}", "path", path, "spool",
	    (json_int_t)spool.stx_ino, "log", (json_int_t)log.stx_ino, "spool_born",
	    (json_int_t)(dated ? spool.stx_btime.tv_nsec + 1 : 0), "log_born",
	    (json_int_t)(dated ? log.stx_btime.tv_nsec + 1 : 0), "device",
	    shared ? 0 : device_of(&spool), "machine", shared ? 0 : machine());
}

static bool
agree(const json_t *was, const json_t *is, const char *key)
{
	return field_int(was, key) == field_int(is, key);
}

static bool
is_same_file(const json_t *was, const json_t *is, const char *inode, const char *born)
{
	return agree(was, is, inode) &&
	    (!field_int(was, born) || !field_int(is, born) || agree(was, is, born));
}

/* Whether the folder that was describes is in parent, under any name, and is not ours. */
static bool
original_is_in(const char *parent, const json_t *was, const json_t *is)
{
	g_autoptr(GPtrArray) names = file_list(AT_FDCWD, parent);
	g_autofree char *old = g_uri_unescape_string(field_str(was, "path"), NULL);
	g_ptr_array_add(names, g_path_get_basename(old));
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path =
		    g_build_filename(parent, names->pdata[i], "spool", NULL);
		struct statx spool = status_of(AT_FDCWD, path);
		if (spool.stx_ino &&
		    (json_int_t)spool.stx_ino == field_int(was, "spool") &&
		    device_of(&spool) != field_int(is, "device"))
			return true;
	}
	return false;
}

static bool
is_copy(const json_t *was, const json_t *is)
{
	bool same = is_same_file(was, is, "spool", "spool_born") &&
	    is_same_file(was, is, "log", "log_born");
	if (agree(was, is, "device") || !field_int(was, "device") ||
	    !agree(was, is, "machine"))
		return !same;

	/* It is on another device. A snapshot there has the same inodes as its original.
	 */
	g_autofree char *old = g_uri_unescape_string(field_str(was, "path"), NULL);
	g_autofree char *parent = g_path_get_dirname(old);
	if (same)
		return !field_is(is, "path", field_str(was, "path")) &&
		    original_is_in(parent, was, is);
	struct statx above = status_of(AT_FDCWD, parent);
	return device_of(&above) != field_int(was, "device") ||
	    original_is_in(parent, was, is);
}

/* Runs before the control files are read, so that a `resume` among them ends the pause.
 */
static void
configure(Desk *desk)
{
	g_autoptr(json_t) was = table_get(desk->table, ROW);
	g_autoptr(json_t) is = describe_home(desk);
	if (json_equal(was, is))
		return;
	store_put(desk->store, ROW, json_incref(is));
	if (!was || file_exists(desk->root, RESTORED_ORDER) || !is_copy(was, is))
		return;
	bool in_place =
	    is_same_file(was, is, "spool", "spool_born") && agree(was, is, "device");
	restored_begin(desk,
	    in_place ? "has lost " LOG_FILE ", or been given an older one"
	             : "is a copy of another");
}

static void
confirm(G_GNUC_UNUSED const char *path, G_GNUC_UNUSED guint32 mask, void *data)
{
	store_confirm(((Desk *)data)->store);
}

/* The store would find out at its next commit; these watches stop an idle daemon too. */
static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	watch_add_path(desk->watch, desk->path, confirm, desk);
	watch_add(desk->watch, "spool", false, confirm, desk);
	return true;
}

bool
home_is_known(const Desk *desk)
{
	return table_has(desk->table, ROW);
}

const Part home_part = { .start = start, .configure = configure };
