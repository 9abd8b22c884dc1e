#include "tools/project.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "sys/sandbox.h"

/* Each mount slows the start of a sandbox. */
#define MAX_MOUNTS 1000

#define MAX_CONFIG MIB

/* What shells, editors and hook managers run on entering or opening a folder. */
static const char guarded_anywhere[] =
    ".envrc .mise.toml mise.toml .vscode .idea .run .zed .fleet .helix .devcontainer "
    ".exrc .nvimrc .nvim.lua .lvimrc .dir-locals.el .dir-locals-2.el .claude .cursor .mcp.json "
    ".husky .githooks .pre-commit-config.yaml lefthook.yml .lefthook.yml lefthook-local.yml";

static const char guarded_in_git[] = "config config.worktree commondir hooks";

/* Nobody opens these in an editor, and installers replace them whole. */
static const char dependency_folders[] = "node_modules site-packages";

/* A line of a config as git init or git clone writes it, which names no program. */
static const char plain_config_line[] =
    "^\\s*(\\[(core|user|extensions|(remote|branch) \"[^\"\\\\]*\")\\]|"
    "(repositoryformatversion|filemode|bare|logallrefupdates|symlinks|ignorecase|objectformat|"
    "refstorage|url|fetch|tagopt|remote|merge|name|email)\\s*=(?!.*(\\\\|::)).*|)\\s*$";

/* A line that names a file or folder of code, or more config. */
static const char naming_config_line[] =
    "^\\s*(?:hookspath|path|fsmonitor)\\s*=\\s*\"?([^\"\\r\\n]*[^\"\\s])";

typedef struct ProjectWalk ProjectWalk;

/* Called for each guarded file or folder. dir is the open folder that holds it. */
typedef void GuardedFound(ProjectWalk *walk, int dir, const char *path, const char *name);

struct ProjectWalk {
	const char *project;
	GuardedFound *found;
	json_t *guard, *disabled;
	bool unnameable; /* a guarded path is not UTF-8 */
};

/* By git's own test, which also finds bare repositories and those of submodules. */
static bool
is_git_folder(int dir, const char *name)
{
	return g_ascii_strcasecmp(name, ".git") == 0 ||
	    (file_exists(dir, "HEAD") &&
	        (file_exists(dir, "objects") || file_exists(dir, "commondir")));
}

static bool
is_guarded(const char *name, bool folder, bool in_git, bool in_dependency)
{
	/* A .git that is a file or a link points git at a config elsewhere. */
	if ((!folder && g_ascii_strcasecmp(name, ".git") == 0) ||
	    (in_git && text_is_among(name, guarded_in_git)))
		return true;
	return !in_dependency &&
	    (text_is_among(name, guarded_anywhere) ||
	        g_str_has_suffix(name, ".code-workspace") ||
	        g_str_has_suffix(name, ".sublime-project"));
}

/* Gives the owner these rights to an open folder: a command must not hide one by its
 * mode. */
static void
grant_rights(int dir, mode_t rights)
{
	struct stat status;
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", dir);
	if (fstat(dir, &status) == 0 && (status.st_mode & rights) != rights)
		chmod(path, (status.st_mode & ALLPERMS) | rights);
}

static DIR *
open_folder(int parent, const char *name)
{
	int fd = file_open_beneath(parent, name, O_RDONLY | O_DIRECTORY);
	if (fd < 0 && errno == EACCES) {
		autoclose int hidden =
		    file_open_beneath(parent, name, O_PATH | O_DIRECTORY);
		grant_rights(parent, S_IXUSR);
		grant_rights(hidden, S_IRUSR | S_IXUSR);
		fd = file_open_beneath(parent, name, O_RDONLY | O_DIRECTORY);
	}
	return fd < 0 ? NULL : fdopendir(fd);
}

static bool
is_folder(int dir, const struct dirent *entry)
{
	struct stat status;
	return entry->d_type == DT_DIR ||
	    (entry->d_type == DT_UNKNOWN &&
	        fstatat(dir, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	        S_ISDIR(status.st_mode));
}

static void
walk_folder(
    ProjectWalk *walk, int parent, const char *name, const char *path, bool in_dependency)
{
	DIR *stream = strlen(path) < PATH_MAX ? open_folder(parent, name) : NULL;
	if (!stream)
		return;
	int dir = dirfd(stream);
	bool in_git = is_git_folder(dir, name);
	for (const struct dirent *entry; (entry = readdir(stream));) {
		const char *inner = entry->d_name;
		bool folder = is_folder(dir, entry);
		bool guarded = is_guarded(inner, folder, in_git, in_dependency);
		if ((!folder && !guarded) || g_str_equal(inner, ".") ||
		    g_str_equal(inner, ".."))
			continue;
		g_autofree char *below = g_strconcat(path, "/", inner, NULL);
		if (guarded)
			walk->found(walk, dir, below, inner);
		else
			walk_folder(walk, dir, inner, below,
			    in_dependency || text_is_among(inner, dependency_folders));
	}
	closedir(stream);
}

static void
walk_project(ProjectWalk *walk)
{
	autoclose int root = file_open_real(walk->project, O_PATH | O_DIRECTORY);
	walk_folder(walk, root, ".", walk->project, false);
}

static void
pin_parents(ProjectWalk *walk, const char *path)
{
	g_autofree char *parent = g_path_get_dirname(path);
	if (g_str_equal(parent, walk->project))
		return;
	pin_parents(walk, parent);
	if (g_file_test(parent, G_FILE_TEST_IS_DIR) &&
	    !g_file_test(parent, G_FILE_TEST_IS_SYMLINK))
		strings_add(json_object_get(walk->guard, "pinned"), parent);
}

/* path has no symlink but perhaps its last part. What that leads to is guarded too. */
static void
protect(ProjectWalk *walk, const char *path)
{
	const char *rest = path_within(path, walk->project);
	if (!rest || !*rest)
		return;
	g_autofree char *target = g_file_read_link(path, NULL);
	if (!g_utf8_validate(path, -1, NULL) ||
	    !g_utf8_validate(target ?: "", -1, NULL)) {
		walk->unnameable = true;
		return;
	}
	json_t *links = json_object_get(walk->guard, "links");
	if (json_object_get(links, path))
		return;
	pin_parents(walk, path);
	if (!target) {
		strings_add(json_object_get(walk->guard,
		                file_exists(AT_FDCWD, path) ? "read_only" : "absent"),
		    path);
		return;
	}
	field_set_str(links, path, target);
	g_autofree char *parent = g_path_get_dirname(path);
	g_autofree char *real =
	    realpath(path, NULL) ?: g_canonicalize_filename(target, parent);
	protect(walk, real);
}

/* A hook is often a link to a script in the work tree. */
static void
protect_hook_targets(ProjectWalk *walk, const char *hooks)
{
	g_autoptr(GPtrArray) names = file_list(AT_FDCWD, hooks);
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *hook = g_build_filename(hooks, names->pdata[i], NULL);
		g_autofree char *real = g_file_test(hook, G_FILE_TEST_IS_SYMLINK)
		    ? realpath(hook, NULL)
		    : NULL;
		if (real)
			protect(walk, real);
	}
}

/* An include is relative to the config's folder, and core.hooksPath to the one above. */
static void
protect_named_by_config(ProjectWalk *walk, int dir, const char *path, const char *name)
{
	g_autoptr(GBytes) bytes = file_read_beneath(dir, name, MAX_CONFIG, NULL);
	g_autoptr(GRegex) regex = g_regex_new(naming_config_line,
	    G_REGEX_RAW | G_REGEX_CASELESS | G_REGEX_MULTILINE, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *git = g_path_get_dirname(path), *tree = g_path_get_dirname(git);
	g_regex_match(regex, bytes ? g_bytes_get_data(bytes, NULL) : "", 0, &match);
	for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
		g_autofree char *line = g_match_info_fetch(match, 0),
		                *value = g_match_info_fetch(match, 1);
		if (text_is_among(value, "true false"))
			continue;
		bool include =
		    g_ascii_strncasecmp(g_strchug(line), "path", strlen("path")) == 0;
		g_autofree char *named = sandbox_expand(include ? git : tree, value);
		g_autofree char *real = realpath(named, NULL);
		protect(walk, real ?: named);
		protect_hook_targets(walk, named);
	}
}

static void
on_existing(ProjectWalk *walk, int dir, const char *path, const char *name)
{
	protect(walk, path);
	if (text_is_among(name, "config config.worktree"))
		protect_named_by_config(walk, dir, path, name);
	else if (text_is_among(name, "hooks"))
		protect_hook_targets(walk, path);
}

json_t *
project_scan(const char *project, GError **err)
{
	g_autoptr(json_t) guard =
	    json_pack("{s[] s[] s{} s[]}", "read_only", "pinned", "links", "absent");
	ProjectWalk walk = { .project = project, .found = on_existing, .guard = guard };
	walk_project(&walk);
	if (walk.unnameable)
		fail(err, EX_DATAERR,
		    "a file to be guarded in it has a name that is not UTF-8");
	else if (json_array_size(json_object_get(guard, "read_only")) +
	        json_array_size(json_object_get(guard, "pinned")) >
	    MAX_MOUNTS)
		fail(err, EX_DATAERR, "it has over %d files and folders to guard",
		    MAX_MOUNTS);
	else
		return g_steal_pointer(&guard);
	return NULL;
}

static bool
is_plain_config(int dir, const char *name)
{
	g_autoptr(GBytes) bytes = file_read_beneath(dir, name, MAX_CONFIG, NULL);
	if (!bytes || !bytes_are_text(bytes))
		return false;
	g_autoptr(GRegex) regex =
	    g_regex_new(plain_config_line, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
	g_auto(GStrv) lines = g_strsplit(g_bytes_get_data(bytes, NULL), "\n", -1);
	for (char **line = lines; *line; line++)
		if (!g_regex_match(regex, *line, 0, NULL))
			return false;
	return true;
}

static bool
has_only_samples(int dir, const char *name)
{
	autoclose int hooks = file_open_beneath(dir, name, O_RDONLY | O_DIRECTORY);
	g_autoptr(GPtrArray) names = file_list(hooks, ".");
	for (guint i = 0; i < names->len; i++)
		if (!g_str_has_suffix(names->pdata[i], ".sample"))
			return false;
	return hooks >= 0;
}

static void
disable(ProjectWalk *walk, int dir, const char *path, const char *name)
{
	grant_rights(dir, S_IRWXU);
	g_autofree char *new = g_strdup_printf("%.200s.disabled", name);
	for (int n = 2; file_exists(dir, new); n++) {
		g_free(new);
		new = g_strdup_printf("%.200s.%d.disabled", name, n);
	}
	g_autofree char *shown = g_utf8_make_valid(path, -1);
	if (renameat(dir, name, dir, new) == 0)
		strings_add(walk->disabled, shown);
}

static bool
is_known(const ProjectWalk *walk, const char *path)
{
	g_autofree char *target = g_file_read_link(path, NULL);
	if (target)
		return field_is(json_object_get(walk->guard, "links"), path, target);
	const json_t *read_only = json_object_get(walk->guard, "read_only");
	for (size_t i = 0; i < json_array_size(read_only); i++)
		if (path_within(path, json_string_value(json_array_get(read_only, i))))
			return true;
	return false;
}

/* A repository that a command has made or cloned may stay, as long as it runs nothing. */
static void
on_swept(ProjectWalk *walk, int dir, const char *path, const char *name)
{
	if (!is_known(walk, path) &&
	    !(g_str_equal(name, "config") && is_plain_config(dir, name)) &&
	    !(g_str_equal(name, "hooks") && has_only_samples(dir, name)))
		disable(walk, dir, path, name);
}

/* Disables the file at path or, if the way to it is through a symlink, that link. */
static void
sweep_absent(ProjectWalk *walk, const char *path)
{
	g_autofree char *parent = g_path_get_dirname(path),
	                *name = g_path_get_basename(path);
	autoclose int dir = file_open_real(parent, O_PATH | O_DIRECTORY);
	if (dir >= 0)
		disable(walk, dir, path, name);
	else if (!g_str_equal(parent, walk->project))
		sweep_absent(walk, parent);
}

void
project_sweep(const char *project, const json_t *guard, json_t *disabled)
{
	ProjectWalk walk = { project, on_swept, (json_t *)guard, disabled, false };
	walk_project(&walk);
	const json_t *absent = json_object_get(guard, "absent");
	for (size_t i = 0; i < json_array_size(absent); i++) {
		const char *path = json_string_value(json_array_get(absent, i));
		if (file_exists(AT_FDCWD, path))
			sweep_absent(&walk, path);
	}
}

/* A home has profiles and units that run as the owner, and a desk has the policy. */
static char *
resolve(const char *desk, const char *listed, GError **err)
{
	g_autofree char *real = sandbox_resolve(desk, listed),
	                *home = sandbox_resolve(desk, "~"),
	                *real_desk = sandbox_resolve(desk, ".");
	if (!real || !g_file_test(real, G_FILE_TEST_IS_DIR) ||
	    !g_utf8_validate(real, -1, NULL))
		fail(err, EX_CONFIG, "sandbox.write: %s is no folder", listed);
	else if (g_str_equal(real, "/") || (home && path_within(home, real)) ||
	    (real_desk && (path_within(real_desk, real) || path_within(real, real_desk))))
		fail(err, EX_CONFIG,
		    "sandbox.write: %s holds your home or the desk, or is in the desk; list a project's own folder",
		    listed);
	else
		return g_steal_pointer(&real);
	return NULL;
}

GStrv
project_paths(const char *desk, const json_t *listed, GError **err)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < json_array_size(listed); i++) {
		char *real =
		    resolve(desk, json_string_value(json_array_get(listed, i)), err);
		if (!real)
			return NULL;
		g_ptr_array_add(all, real);
	}
	g_autoptr(json_t) outermost = json_array();
	for (guint i = 0; i < all->len; i++) {
		bool inner = false;
		for (guint j = 0; j < all->len; j++) {
			const char *rest = path_within(all->pdata[i], all->pdata[j]);
			inner |= rest && *rest;
		}
		if (!inner)
			strings_add(outermost, all->pdata[i]);
	}
	return strings_to_vector(outermost);
}

void
project_add_mounts(json_t *mounts, const char *project, const json_t *guard)
{
	json_object_update_missing_new(
	    mounts, json_pack("{s[] s[] s[]}", "write", "pinned", "read_only"));
	strings_add(json_object_get(mounts, "write"), project);
	strings_add_all(
	    json_object_get(mounts, "pinned"), json_object_get(guard, "pinned"));
	strings_add_all(
	    json_object_get(mounts, "read_only"), json_object_get(guard, "read_only"));
}
