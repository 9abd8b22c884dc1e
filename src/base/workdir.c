#include "base/workdir.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/id.h"

#define PRIVATE_THREADS WORK_PRIVATE "/" WORK_THREADS

char *
workdir_root(const char *desk)
{
	g_autofree char *path = g_build_filename(desk, "work", NULL);
	/* Mostly the path has no link in it, which one call shows. */
	autoclose int direct = file_open_real(path, O_PATH);
	if (direct >= 0)
		return g_canonicalize_filename(path, NULL);
	char *real = realpath(path, NULL);
	if (real)
		return real;
	g_autofree char *parent = realpath(desk, NULL);
	return g_build_filename(parent ?: desk, "work", NULL);
}

char *
workdir_name(const char *thread, const ThreadSettings *settings)
{
	bool timers = settings && settings->timer && !settings->parent &&
	    !g_str_equal(thread, "main");
	if (timers)
		return id_key("@", settings->timer);
	return *thread == '@' ? id_key("%40", thread + 1) : id_escape(thread);
}

bool
workdir_is_timers(const char *name)
{
	return *name == '@';
}

char *
workdir_path(const char *work, const char *name)
{
	return g_build_filename(work, WORK_THREADS, name, NULL);
}

static char *
private_path(const char *work, const char *name)
{
	return g_build_filename(work, PRIVATE_THREADS, name, NULL);
}

static bool
is_real_folder(const char *path)
{
	struct stat status;
	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool
workdir_is_private(const char *work, const char *name)
{
	g_autofree char *path = private_path(work, name);
	return is_real_folder(path);
}

char *
workdir_real_path(const char *work, const char *name)
{
	return workdir_is_private(work, name) ? private_path(work, name)
	                                      : workdir_path(work, name);
}

bool
workdir_is_empty(const char *work, const char *name)
{
	g_autofree char *path = workdir_real_path(work, name);
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	return dir ? !g_dir_read_name(dir) : !file_exists(AT_FDCWD, path);
}

bool
workdir_is_managed(const char *place)
{
	return path_within(place, WORK_THREADS) || path_within(place, WORK_ASIDE) ||
	    path_within(place, WORK_KEPT) || path_within(place, WORK_PRIVATE) ||
	    path_within(place, ".git");
}

static bool
make_real_folder(const char *path, GError **err)
{
	if (is_real_folder(path))
		return true;
	return file_make_dirs(AT_FDCWD, path, err) &&
	    (is_real_folder(path) ||
	        fail(err, EX_CANTCREAT, "%s is a file or a link; move it away", path));
}

bool
workdir_prepare(const char *work, GError **err)
{
	static const char *const parts[] = { WORK_THREADS, WORK_ASIDE, WORK_KEPT,
		WORK_PRIVATE, PRIVATE_THREADS, WORK_PRIVATE "/" WORK_ASIDE,
		WORK_PRIVATE "/" WORK_KEPT };
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		g_autofree char *path = g_build_filename(work, parts[i], NULL);
		if (!make_real_folder(path, err))
			return false;
	}
	return true;
}

/* Removes the symlink to a private folder, and nothing else. */
static void
remove_link(const char *path)
{
	if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
		unlink(path);
}

/* Any step may be repeated after a crash: only the folder in private/ says "private". */
bool
workdir_make(const char *work, const char *name, bool private, GError **err)
{
	if (!workdir_prepare(work, err))
		return false;
	g_autofree char *path = workdir_path(work, name),
	                *hidden = private_path(work, name);
	if (!is_real_folder(hidden)) {
		remove_link(path);
		if (!make_real_folder(path, err))
			return false;
		if (!private)
			return true;
		if (rename(path, hidden) < 0)
			return fail_errno(err, "move %s to %s", path, hidden);
	}
	g_autofree char *target = g_build_filename("..", PRIVATE_THREADS, name, NULL);
	return symlink(target, path) == 0 ||
	    (errno == EEXIST && g_file_test(path, G_FILE_TEST_IS_SYMLINK)) ||
	    fail_errno(err, "link %s to %s", path, hidden);
}

bool
workdir_remove_if_empty(const char *work, const char *name)
{
	g_autofree char *path = workdir_path(work, name),
	                *real = workdir_real_path(work, name);
	if (rmdir(real) < 0)
		return false;
	remove_link(path);
	return true;
}

char *
workdir_set_aside(const char *work, const char *name, const char *time)
{
	g_autofree char *real = workdir_real_path(work, name);
	if (!is_real_folder(real))
		return NULL;
	g_autofree char *parent = g_build_filename(work,
	    workdir_is_private(work, name) ? WORK_PRIVATE : "", WORK_ASIDE, name, NULL);
	if (!workdir_prepare(work, NULL) || !make_real_folder(parent, NULL))
		return NULL;
	g_autofree char *aside = g_build_filename(parent, time, NULL);
	for (int n = 2; file_exists(AT_FDCWD, aside); n++) {
		g_free(aside);
		aside = g_strdup_printf("%s/%s-%d", parent, time, n);
	}
	if (rename(real, aside) < 0)
		return NULL;
	g_autofree char *path = workdir_path(work, name);
	remove_link(path);
	return g_steal_pointer(&aside);
}
