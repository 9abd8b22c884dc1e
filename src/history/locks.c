#include "history/locks.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

static const char claim[] = "nightdesk holds this lock, and clears it after a crash\n";

static bool
is_claim(GBytes *text)
{
	return text && g_str_equal(g_bytes_get_data(text, NULL), claim);
}

static bool
is_ours(int dir, const char *path)
{
	g_autoptr(GBytes) text = file_read(dir, path, sizeof claim, NULL);
	return is_claim(text);
}

bool
locks_prepare(int dir, GError **err)
{
	return is_ours(dir, OUR_GIT_DIR "lock") ||
	    (file_make_dirs(dir, OUR_GIT_DIR, err) && sync_path(dir, ".", err) &&
	        file_deliver(
	            dir, OUR_GIT_DIR, OUR_GIT_DIR "lock", claim, strlen(claim), err));
}

/* gocryptfs 2.3 gives a file the size of its ciphertext for a second after a link. */
bool
link_path(int dir, const char *from, const char *to)
{
	if (linkat(dir, from, dir, to, 0) < 0)
		return false;
	statx(dir, to, AT_STATX_FORCE_SYNC, STATX_SIZE, &(struct statx){ 0 });
	return true;
}

bool
lock_take(int dir, const char *path)
{
	return link_path(dir, OUR_GIT_DIR "lock", path);
}

bool
remove_path(int dir, const char *path, GError **err)
{
	return unlinkat(dir, path, 0) == 0 || errno == ENOENT ||
	    fail_errno(err, "remove .git/%s", path);
}

bool
lock_release(int dir, const char *path, GError **err)
{
	return !is_ours(dir, path) || remove_path(dir, path, err);
}

bool
lock_is_foreign(int dir, const char *path)
{
	g_autoptr(GError) problem = NULL;
	g_autoptr(GBytes) text = file_read(dir, path, sizeof claim, &problem);
	return !error_is_missing(problem) && !is_claim(text);
}

bool
sync_path(int dir, const char *path, GError **err)
{
	autoclose int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	return (fd >= 0 && fsync(fd) == 0) || fail_errno(err, "sync .git/%s", path);
}
