#include "sys/sandbox_work.h"

#include "base/file.h"
#include "base/workdir.h"

/* For one directory. Each takes three of the 9,000 arguments that bwrap allows. */
#define MOST_LINKS 500

static void
add_option(GPtrArray *argv, const char *option, const char *first, const char *second)
{
	g_ptr_array_add(argv, g_strdup(option));
	g_ptr_array_add(argv, g_strdup(first));
	if (second)
		g_ptr_array_add(argv, g_strdup(second));
}

static void
bind_part(GPtrArray *argv, const char *option, const char *work, const char *part)
{
	g_autofree char *path = g_build_filename(work, part, NULL);
	add_option(argv, option, path, path);
}

static void
bind_folder(GPtrArray *argv, const char *work, const WorkView *view)
{
	g_autofree char *path = workdir_path(work, view->folder),
	                *real = workdir_real_path(work, view->folder);
	add_option(argv, view->read_only ? "--ro-bind-try" : "--bind", real, real);
	if (view->access == WORK_FOLDER && !g_str_equal(path, real))
		add_option(argv, "--symlink", real, path);
}

/* Links private/PART/NAME to PART/NAME, for each entry but own and the managed parts. */
static void
link_entries(GPtrArray *argv, const char *work, const char *part, const char *own)
{
	g_autofree char *path = g_build_filename(work, part, NULL);
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	const char *name;
	for (int count = 0; dir && count < MOST_LINKS && (name = g_dir_read_name(dir));) {
		if (*part ? g_str_equal(name, own) : workdir_is_managed(name))
			continue;
		g_autofree char *target = g_build_filename(path, name, NULL),
		                *link = g_build_filename(
		                    work, WORK_PRIVATE, part, name, NULL);
		/* Another private folder's link would lead back to this one. */
		if (*part && g_file_test(target, G_FILE_TEST_IS_SYMLINK))
			continue;
		add_option(argv, "--symlink", target, link);
		count++;
	}
}

/* Reading it fails, so that it is not taken for empty. */
static void
hide(GPtrArray *argv, const char *path)
{
	if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
		return;
	if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
		add_option(argv, "--ro-bind", "/dev/null", path);
		return;
	}
	add_option(argv, "--perms", "0000", NULL);
	add_option(argv, "--tmpfs", path, NULL);
	add_option(argv, "--remount-ro", path, NULL);
}

/* work/ itself is mounted already. */
static void
bind_parts(GPtrArray *argv, const char *work, const WorkView *view)
{
	if (view->access == WORK_COMMON) {
		bind_part(argv, "--ro-bind", work, WORK_THREADS);
		bind_part(argv, "--ro-bind", work, WORK_ASIDE);
		bind_part(argv, "--ro-bind", work, WORK_KEPT);
	}

	for (const char *const *file = view->hidden; file && *file; file++)
		if (path_within(*file, work))
			hide(argv, *file);
	/* git must not take the agent's files for those of a repository in work/. */
	g_autofree char *git = g_build_filename(work, ".git", NULL);
	if (g_file_test(git, G_FILE_TEST_IS_DIR) &&
	    !g_file_test(git, G_FILE_TEST_IS_SYMLINK)) {
		add_option(argv, "--tmpfs", git, NULL);
		add_option(argv, "--remount-ro", git, NULL);
	}

	g_autofree char *private = g_build_filename(work, WORK_PRIVATE, NULL);
	add_option(argv, "--tmpfs", private, NULL);
	if (view->private)
		bind_part(argv, "--ro-bind", private, WORK_KEPT);
	if (view->private && view->folder) {
		g_autofree char *aside = g_build_filename(WORK_ASIDE, view->folder, NULL);
		bind_part(argv, "--ro-bind-try", private, aside);
	}
	if (view->folder)
		bind_folder(argv, work, view);
	/* A private folder's ".." is in private/, and must lead to the same files as
	 * before. */
	if (view->access == WORK_SHARED && view->folder &&
	    workdir_is_private(work, view->folder)) {
		link_entries(argv, work, "", view->folder);
		link_entries(argv, work, WORK_THREADS, view->folder);
	}
	add_option(argv, "--remount-ro", private, NULL);
}

bool
sandbox_work_arguments(
    const char *desk, const WorkView *view, GPtrArray *argv, GError **err)
{
	if (view->access == WORK_NONE) {
		add_option(argv, "--chdir", "/tmp", NULL);
		return true;
	}
	g_autofree char *work = workdir_root(desk);
	if (!(view->folder && !view->read_only
	            ? workdir_make(work, view->folder, false, err)
	            : workdir_prepare(work, err)))
		return false;
	if (view->access == WORK_FOLDER)
		bind_folder(argv, work, view);
	else
		bind_parts(argv, work, view);
	g_autofree char *start = view->access == WORK_COMMON
	    ? g_strdup(work)
	    : workdir_path(work, view->folder);
	add_option(argv, "--chdir", start, NULL);
	return true;
}
