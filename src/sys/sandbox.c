/*
 * Mounts are laid down in order, each over the last: what is listed, then a
 * mask over whatever of the desk that shows, then the parts of the desk that
 * are allowed. Everything is mounted at its real path, so one mask is enough
 * however many symlinks lead to it.
 */
#include "sys/sandbox.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"

#define SCRATCH_BYTES "268435456"

static const char *const system_paths[] = { "/usr", "/bin", "/sbin", "/lib", "/lib32",
	"/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime",
	"/etc/passwd", "/etc/group", "/nix/store", "/gnu/store" };

static const char *const ca_paths[] = { "/etc/ssl/certs", "/etc/ssl/cert.pem",
	"/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/ca-trust/extracted",
	"/etc/ca-certificates/extracted" };

/* Private to the sandbox even if / is listed. /run and /tmp hold the sockets. */
static const char *const private_paths[] = { "/proc", "/dev", "/run", "/tmp" };

typedef struct {
	char *typed; /* absolute, with its symlinks */
	char *real;
	bool write;
	bool of_desk; /* it is a part of the desk, wherever that lies */
} Mount;

typedef struct {
	GPtrArray *argv;
	GPtrArray *mounts;
	GPtrArray
	    *desk_roots; /* Mounts: the desk, and what it keeps elsewhere by symlink */
	char *desk;      /* real, or NULL */
} MountPlan;

static void
mount_free(void *data)
{
	Mount *mount = data;
	g_free(mount->typed);
	free(mount->real);
	g_free(mount);
}

static void
plan_clear(MountPlan *plan)
{
	g_ptr_array_unref(plan->mounts);
	g_ptr_array_unref(plan->desk_roots);
	free(plan->desk);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MountPlan, plan_clear)

#define ADD(plan, ...) add_words(plan, (const char *const[]){ __VA_ARGS__, NULL })

static void
add_words(const MountPlan *plan, const char *const *words)
{
	for (; *words; words++)
		g_ptr_array_add(plan->argv, g_strdup(*words));
}

/* path_within(), where either may be NULL and dir may be the root. */
static const char *
within(const char *path, const char *dir)
{
	if (!path || !dir)
		return NULL;
	return path_within(path, g_str_equal(dir, "/") ? "" : dir);
}

char *
sandbox_expand(const char *desk, const char *path)
{
	const char *from_home = within(path, "~");
	return from_home ? g_canonicalize_filename(from_home, g_get_home_dir())
	                 : g_canonicalize_filename(path, desk ? desk : "/");
}

char *
sandbox_resolve(const char *desk, const char *path)
{
	g_autofree char *typed = sandbox_expand(desk, path);
	return realpath(typed, NULL);
}

static bool
check_place(const char *desk, const char *path, bool write, GError **err)
{
	if (within(path, "/proc") || g_str_equal(path, "/dev"))
		return fail(err, EX_CONFIG, "%s: the sandbox has its own", path);
	const char *part = within(path, desk);
	if (!part || within(part, "work"))
		return true;
	if (write)
		return fail(
		    err, EX_CONFIG, "%s: of the desk, a tool may write only work/", path);
	return !*part || within(part, "memory") || within(part, "timers") ||
	    within(part, "tools") ||
	    fail(err, EX_CONFIG,
	        "%s: of the desk, a tool may read only memory/, timers/, tools/ and work/",
	        path);
}

bool
sandbox_check_path(const char *desk, const char *path, bool write, GError **err)
{
	g_autofree char *typed = sandbox_expand(desk, path);
	return check_place(desk, typed, write, err);
}

/* NULL, with errno set, if there is no such file. */
static Mount *
mount_add(GPtrArray *mounts, const char *typed)
{
	char *real = realpath(typed, NULL);
	if (!real)
		return NULL;
	Mount *mount = g_new(Mount, 1);
	*mount = (Mount){ .typed = g_strdup(typed), .real = real };
	g_ptr_array_add(mounts, mount);
	return mount;
}

static void
add_linked_roots(const MountPlan *plan, const char *dir)
{
	DIR *entries = opendir(dir);
	if (!entries)
		return;
	for (const struct dirent *entry; (entry = readdir(entries));) {
		if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN)
			continue;
		g_autofree char *path = g_build_filename(dir, entry->d_name, NULL);
		if (g_file_test(path, G_FILE_TEST_IS_SYMLINK) &&
		    !g_str_equal(within(path, plan->desk), "work"))
			mount_add(plan->desk_roots, path);
	}
	closedir(entries);
}

static void
find_desk_roots(const MountPlan *plan)
{
	static const char *const dirs[] = { "", "secrets", "approvals", "spool", "tools",
		"timers" };
	mount_add(plan->desk_roots, plan->desk);
	for (size_t i = 0; i < G_N_ELEMENTS(dirs); i++) {
		g_autofree char *dir = g_build_filename(plan->desk, dirs[i], NULL);
		add_linked_roots(plan, dir);
	}
}

static bool
plan_mount(const MountPlan *plan, const char *path, bool write, GError **err)
{
	g_autofree char *typed = sandbox_expand(plan->desk, path);
	Mount *mount = mount_add(plan->mounts, typed);
	if (!mount)
		return fail_errno(err, "%s", typed);
	mount->write = write;
	for (guint i = 0; i < plan->desk_roots->len; i++) {
		const Mount *root = plan->desk_roots->pdata[i];
		const char *part = within(mount->real, root->real);
		if (!part)
			continue;
		g_autofree char *known_as = g_build_filename(root->typed, part, NULL);
		if (!check_place(plan->desk, known_as, write, err))
			return false;
		mount->of_desk = true;
	}
	return check_place(NULL, mount->real, write, err);
}

static bool
plan_listed(const MountPlan *plan, const char *const *paths, bool write, GError **err)
{
	for (; paths && *paths; paths++) {
		/* The view decides on work/; never follow the model's symlinks in it. */
		g_autofree char *typed = sandbox_expand(plan->desk, *paths);
		const char *part = within(typed, plan->desk);
		if (!(part && within(part, "work")) &&
		    !plan_mount(plan, typed, write, err))
			return false;
	}
	return true;
}

/* work/ may be a symlink: it is checked as any listed path is, and its link is made. */
static bool
plan_work(const MountPlan *plan, const WorkView *view, GError **err)
{
	if (!plan_mount(plan, "work", view->access == WORK_COMMON, err))
		return false;
	if (view->access == WORK_FOLDER)
		g_ptr_array_remove_index(plan->mounts, plan->mounts->len - 1);
	return true;
}

/* Parents first; of two that are the same, the writable one last. */
static int
by_path(const void *a, const void *b)
{
	const Mount *one = *(Mount *const *)a, *other = *(Mount *const *)b;
	int order = strcmp(one->real, other->real);
	return order ? order : one->write - other->write;
}

static bool
is_private_path(const char *path)
{
	for (size_t i = 0; i < G_N_ELEMENTS(private_paths); i++)
		if (within(path, private_paths[i]))
			return true;
	return false;
}

/* The mount outside the desk through which path shows, or NULL. */
static const Mount *
shown_by(const MountPlan *plan, const char *path)
{
	bool fresh = is_private_path(path);
	for (guint i = plan->mounts->len; i-- > 0;) {
		const Mount *mount = plan->mounts->pdata[i];
		if (within(path, mount->real) && !mount->of_desk)
			return fresh && g_str_equal(mount->real, "/") ? NULL : mount;
	}
	return NULL;
}

static void
bind(const MountPlan *plan, const char *path, bool write)
{
	ADD(plan, write ? "--bind" : "--ro-bind", path, path);
}

/* Entry by entry, so that the root stays the sandbox's own, and can take new mounts. */
static void
bind_root(const MountPlan *plan, bool write)
{
	g_autoptr(GDir) root = g_dir_open("/", 0, NULL);
	for (const char *name; root && (name = g_dir_read_name(root));) {
		g_autofree char *path = g_strconcat("/", name, NULL);
		g_autofree char *target = g_file_read_link(path, NULL);
		if (target)
			ADD(plan, "--symlink", target, path);
		else if (!is_private_path(path) && !within(SKILLS_MOUNT, path))
			ADD(plan, write ? "--bind-try" : "--ro-bind-try", path, path);
	}
}

static void
bind_outside(const MountPlan *plan)
{
	guint at = 0;
	Mount **mounts = (Mount **)plan->mounts->pdata;
	while (at < plan->mounts->len && g_str_equal(mounts[at]->real, "/"))
		at++;
	if (at > 0)
		bind_root(plan, mounts[at - 1]->write);
	ADD(plan, "--proc", "/proc", "--dev", "/dev");
	ADD(plan, "--size", SCRATCH_BYTES, "--tmpfs", "/dev/shm");
	ADD(plan, "--size", SCRATCH_BYTES, "--tmpfs", "/tmp");
	if (at > 0)
		ADD(plan, "--size", SCRATCH_BYTES, "--tmpfs", "/run");

	/* Skip a mount that its parent already provides, since each takes time. */
	for (const Mount *last = NULL; at < plan->mounts->len; at++) {
		const Mount *mount = mounts[at];
		bool shown = last && last->write == mount->write &&
		    within(mount->real, last->real);
		if (shown || mount->of_desk)
			continue;
		bind(plan, mount->real, mount->write);
		last = mount;
	}
}

/*
 * Makes each writable parent of path a mount point, which cannot be renamed. Otherwise
 * a program that may write above the desk could move it aside and put another in its
 * place.
 */
static void
pin_parents(const MountPlan *plan, const char *path)
{
	g_autofree char *parent = g_path_get_dirname(path);
	const Mount *mount = shown_by(plan, parent);
	if (!mount || !mount->write || g_str_equal(mount->real, parent))
		return;
	pin_parents(plan, parent);
	bind(plan, parent, true);
}

/* Whether another mask already hides this root of the desk. */
static bool
is_masked(const MountPlan *plan, guint index)
{
	const Mount *root = plan->desk_roots->pdata[index];
	for (guint i = 0; i < plan->desk_roots->len; i++) {
		const Mount *other = plan->desk_roots->pdata[i];
		const char *rest = within(root->real, other->real);
		if (rest && (*rest || i < index) && shown_by(plan, other->real))
			return true;
	}
	return false;
}

/* Hides the desk. Appends each folder that it hides to masks. */
static void
mask_desk(const MountPlan *plan, GPtrArray *masks)
{
	Mount **desk_roots = (Mount **)plan->desk_roots->pdata;
	for (guint i = 0; i < plan->desk_roots->len; i++)
		pin_parents(plan, desk_roots[i]->real);

	for (guint i = 0; i < plan->desk_roots->len; i++) {
		char *path = desk_roots[i]->real;
		if (i > 0 && (!shown_by(plan, path) || is_masked(plan, i)))
			continue;
		if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
			ADD(plan, "--tmpfs", path);
			g_ptr_array_add(masks, path);
		} else {
			ADD(plan, "--ro-bind", "/dev/null", path);
		}
	}
}

static void
bind_inside(const MountPlan *plan)
{
	for (guint i = 0; i < plan->mounts->len; i++) {
		const Mount *mount = plan->mounts->pdata[i];
		if (mount->of_desk && !within(plan->desk, mount->real))
			bind(plan, mount->real, mount->write);
	}
}

/* Whether a mount's path, as it was typed, leads to it without a link of its own. */
static bool
is_reachable(const MountPlan *plan, guint index)
{
	const Mount *mount = plan->mounts->pdata[index];
	if (g_str_equal(mount->typed, mount->real))
		return true;
	bool masked = within(mount->typed, plan->desk);
	for (guint i = 0; i < plan->mounts->len; i++) {
		const Mount *other = plan->mounts->pdata[i];
		const char *rest = within(mount->typed, other->typed);
		bool above =
		    within(plan->desk, other->real) || g_str_equal(other->real, "/");
		if (rest && (*rest || i < index) && !above)
			return true;
	}
	return !masked && shown_by(plan, mount->typed);
}

static void
link_typed_paths(const MountPlan *plan)
{
	for (guint i = 0; i < plan->mounts->len; i++) {
		const Mount *mount = plan->mounts->pdata[i];
		if (!is_reachable(plan, i))
			ADD(plan, "--symlink", mount->real, mount->typed);
	}
}

static void
bind_guards(const MountPlan *plan, const Sandbox *sandbox)
{
	for (const char *const *path = sandbox->pinned; path && *path; path++)
		bind(plan, *path, true);
	for (const char *const *path = sandbox->guarded; path && *path; path++)
		bind(plan, *path, false);
}

static void
bind_skills(const MountPlan *plan, const char *const *hidden)
{
	g_autofree char *skills = sandbox_resolve(plan->desk, SKILLS_DIR);
	if (!skills)
		return;
	ADD(plan, "--ro-bind", skills, SKILLS_MOUNT);
	for (; hidden && *hidden; hidden++) {
		g_autofree char *folder = g_build_filename(skills, *hidden, NULL),
		                *mask = g_build_filename(SKILLS_MOUNT, *hidden, NULL);
		if (g_file_test(folder, G_FILE_TEST_IS_DIR))
			ADD(plan, "--tmpfs", mask, "--remount-ro", mask);
	}
}

static char *
find_bubblewrap(GError **err)
{
	char *bwrap = g_find_program_in_path("bwrap");
	if (!bwrap)
		fail(err, EX_UNAVAILABLE, "there is no sandbox; install bubblewrap");
	return bwrap;
}

bool
sandbox_is_available(GError **err)
{
	g_autofree char *bwrap = find_bubblewrap(err);
	return bwrap != NULL;
}

bool
sandbox_arguments(const Sandbox *sandbox, const char *shim, GPtrArray *argv, GError **err)
{
	g_autofree char *bwrap = find_bubblewrap(err);
	if (!bwrap)
		return false;

	g_auto(MountPlan) plan = { argv, g_ptr_array_new_with_free_func(mount_free),
		g_ptr_array_new_with_free_func(mount_free),
		sandbox->desk ? realpath(sandbox->desk, NULL) : NULL };
	if (sandbox->desk && !plan.desk)
		return fail_errno(err, "%s", sandbox->desk);
	if (plan.desk)
		find_desk_roots(&plan);
	for (size_t i = 0; i < G_N_ELEMENTS(system_paths); i++)
		plan_mount(&plan, system_paths[i], false, NULL);
	for (size_t i = 0; sandbox->tls && i < G_N_ELEMENTS(ca_paths); i++)
		plan_mount(&plan, ca_paths[i], false, NULL);
	if (!plan_listed(&plan, sandbox->read, false, err) ||
	    !plan_listed(&plan, sandbox->write, true, err) ||
	    (sandbox->work.access && !plan_work(&plan, &sandbox->work, err)) ||
	    (sandbox->own && !plan_mount(&plan, sandbox->own, false, err)))
		return false;
	g_ptr_array_sort(plan.mounts, by_path);

	ADD(&plan, bwrap, "--unshare-all", "--unshare-user", "--disable-userns",
	    "--as-pid-1", "--new-session", "--cap-drop", "ALL");
	bind_outside(&plan);
	bind_guards(&plan, sandbox);
	g_autoptr(GPtrArray) masks = g_ptr_array_new();
	mask_desk(&plan, masks);
	bind_inside(&plan);
	link_typed_paths(&plan);
	if (sandbox->work.access)
		bind_skills(&plan, sandbox->hidden_skills);
	if (!sandbox_work_arguments(plan.desk, &sandbox->work, argv, err))
		return false;
	bind(&plan, shim, false);
	if (sandbox->ca_bundle)
		bind(&plan, sandbox->ca_bundle, false);

	for (guint i = 0; i < masks->len; i++)
		ADD(&plan, "--remount-ro", masks->pdata[i]);
	ADD(&plan, "--remount-ro", "/dev", "--remount-ro", "/", "--");
	return true;
}
