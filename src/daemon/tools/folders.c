#include "daemon/tools/folders.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/workdir.h"
#include "daemon/tools/private_files.h"
#include "daemon/tools/shell_exec.h"

typedef struct Folders {
	PathLocks *locks;
	GPtrArray *uses;
} Folders;

PathLocks *
folders_locks(Desk *desk)
{
	return desk->folders->locks;
}

static char *
clean_key(const char *folder)
{
	return g_strconcat("clean-folder/", folder, NULL);
}

static void
set_clean(Desk *desk, const char *folder, bool clean)
{
	g_autofree char *key = clean_key(folder);
	if (clean == table_has(desk->table, key))
		return;
	if (clean)
		store_put(desk->store, key, json_true());
	else
		store_delete(desk->store, key);
}

/* The next use of this folder from *at on, or NULL. */
static FolderUse *
next_use(const Desk *desk, const char *folder, guint *at)
{
	const GPtrArray *uses = desk->folders->uses;
	while (*at < uses->len) {
		FolderUse *use = uses->pdata[(*at)++];
		if (g_strcmp0(use->folder, folder) == 0)
			return use;
	}
	return NULL;
}

static bool
is_tainted(const Desk *desk, const char *work, const char *folder)
{
	guint at = 0;
	for (const FolderUse *use; (use = next_use(desk, folder, &at));)
		if (use->tainted)
			return true;
	g_autofree char *key = clean_key(folder);
	return !table_has(desk->table, key) && !workdir_is_empty(work, folder);
}

/* A power cut must not undo a rename that the transaction relies on. */
static void
sync_renames(Desk *desk, bool private)
{
	store_sync_dir(desk->store, "work/" WORK_THREADS);
	if (private)
		store_sync_dir(desk->store, "work/" WORK_PRIVATE "/" WORK_THREADS);
}

FolderUse *
folder_use_new(const Call *call, bool tainted, bool private, GError **err)
{
	Desk *desk = call->desk;
	g_autofree char *work = workdir_root(desk->path);
	bool was_private = workdir_is_private(work, call->folder);
	tainted |= call->tainted || is_tainted(desk, work, call->folder);
	private |= call->private || was_private;
	if (!workdir_make(work, call->folder, private, err))
		return NULL;
	if (private && !was_private)
		sync_renames(desk, true);
	set_clean(desk, call->folder, !tainted);

	FolderUse *use = g_new(FolderUse, 1);
	*use = (FolderUse){ .desk = desk, .folder = g_strdup(call->folder) };
	g_ptr_array_add(desk->folders->uses, use);
	guint at = 0;
	for (FolderUse *each; (each = next_use(desk, call->folder, &at));) {
		each->tainted |= tainted;
		each->private |= private;
	}
	return use;
}

void
folder_use_set_private(FolderUse *use)
{
	use->private = true;
	g_autofree char *work = workdir_root(use->desk->path);
	if (!use->folder || !workdir_make(work, use->folder, true, NULL))
		return;
	sync_renames(use->desk, true);
	guint at = 0;
	for (FolderUse *each; (each = next_use(use->desk, use->folder, &at));)
		each->private = true;
}

void
folder_use_free(FolderUse *use)
{
	g_ptr_array_remove_fast(use->desk->folders->uses, use);
	g_free(use->folder);
	g_free(use->aside);
	g_free(use);
}

/* An empty folder has no labels to keep. It stays while a sandbox has it mounted. */
static bool
remove_if_unused(Desk *desk, const char *work, const char *folder)
{
	if (next_use(desk, folder, &(guint){ 0 }) ||
	    !workdir_remove_if_empty(work, folder))
		return false;
	set_clean(desk, folder, false);
	return true;
}

void
folders_start_afresh(Desk *desk, const char *folder)
{
	g_autofree char *work = workdir_root(desk->path);
	g_autofree char *path = workdir_path(work, folder);
	bool private = workdir_is_private(work, folder);
	if (!private && !file_exists(AT_FDCWD, path))
		return;
	/* The folder stays while an approved call relies on it, and so do its labels. */
	if (path_locks_blocker(folders_locks(desk), NULL, PATH_WRITE, path) ||
	    remove_if_unused(desk, work, folder))
		return;

	g_autofree char *time =
	    time_format_as(desk_now(desk), desk->config->zone, "%F-%H%M");
	g_autofree char *aside = workdir_set_aside(work, folder, time);
	if (!aside)
		return;
	sync_renames(desk, private);
	set_clean(desk, folder, false);
	path_locks_rename(folders_locks(desk), path, aside);
	guint at = 0;
	for (FolderUse *use; (use = next_use(desk, folder, &at));) {
		g_clear_pointer(&use->folder, g_free);
		use->aside = g_strdup(aside);
	}
}

char *
folders_describe(Desk *desk, const Thread *thread)
{
	g_autofree char *folder =
	    g_strdup(thread->session.folder) ?: workdir_name(thread->name, NULL);
	g_autofree char *work = workdir_root(desk->path);
	g_autofree char *path = workdir_path(work, folder);
	g_autofree char *reach = shell_describe(desk, work);
	GString *line = g_string_new(NULL);
	g_string_printf(line, "[nightdesk] Your folder: %s\n%s", path, reach);
	for (const char *const *area = (const char *[]){ "", WORK_PRIVATE, NULL }; *area;
	     area++) {
		g_autofree char *aside =
		    g_build_filename(work, *area, WORK_ASIDE, folder, NULL);
		if (file_exists(AT_FDCWD, aside))
			g_string_append_printf(
			    line, " Earlier sessions' files: %s", aside);
	}
	g_autofree char *text = g_string_free(g_string_append(line, "\n\n"), FALSE);
	return g_utf8_make_valid(text, -1);
}

/* The part of given that follows work/, or NULL. */
static char *
place_in_work(const Call *call, const char *work, const char *given)
{
	g_autofree char *folder = workdir_path(work, call->folder);
	g_autofree char *typed_work = g_build_filename(call->desk->path, "work", NULL);
	const char *in_work = path_within(given + (*given == '/'), "work");
	g_autofree char *path = sandbox_expand(folder, given);
	const char *place = path_within(path, work) ?: path_within(path, typed_work);
	if (in_work && (*given != '/' || !place)) {
		g_free(path);
		path = g_canonicalize_filename(in_work + strspn(in_work, "/"), work);
		place = path_within(path, work);
	}
	return g_strdup(place);
}

/* The name of the folder that place is in, if it is in this part of work/. */
static char *
folder_in(const char *place, const char *part)
{
	const char *rest = path_within(place, part);
	return rest && *rest ? g_strndup(rest, strcspn(rest, "/")) : NULL;
}

static WorkFile *
locate_in_project(const Call *call, const char *given, GError **err)
{
	g_autofree char *path = sandbox_expand(NULL, given);
	const json_t *listed =
	    json_object_get(config_get(call->desk->config, "sandbox"), "write");
	g_auto(GStrv) projects =
	    *given == '/' || *given == '~' ? shell_projects(call->desk, NULL) : NULL;
	for (size_t i = 0; projects && i < json_array_size(listed); i++) {
		const char *entry = json_string_value(json_array_get(listed, i));
		g_autofree char *typed = sandbox_expand(call->desk->path, entry),
		                *real = sandbox_resolve(call->desk->path, entry);
		const char *rest =
		    real ? path_within(path, real) ?: path_within(path, typed) : NULL;
		if (!rest)
			continue;
		WorkFile *file = g_new(WorkFile, 1);
		*file = (WorkFile){ .path = g_build_filename(real, rest, NULL),
			.real = g_build_filename(real, rest, NULL),
			.tainted = true,
			.writable = true };
		file->private = private_files_at(call->desk, file->real);
		return file;
	}
	fail(err, EX_USAGE, "%s is neither in work/ nor in a project.", given);
	return NULL;
}

WorkFile *
folders_locate(const Call *call, const char *given, GError **err)
{
	g_autofree char *work = workdir_root(call->desk->path);
	g_autofree char *place = place_in_work(call, work, given);
	if (!place)
		return locate_in_project(call, given, err);
	const char *hidden = path_within(place, WORK_PRIVATE), *plain = hidden ?: place;
	g_autofree char *folder = folder_in(plain, WORK_THREADS),
	                *aside = folder_in(plain, WORK_ASIDE);
	bool private = hidden || (folder && workdir_is_private(work, folder));
	if (private && g_strcmp0(folder ?: aside, call->folder) != 0 &&
	    !path_within(plain, WORK_KEPT)) {
		fail(err, EX_NOPERM, "%s is private to another line of work.", given);
		return NULL;
	}

	WorkFile *file = g_new(WorkFile, 1);
	bool own = g_strcmp0(folder, call->folder) == 0;
	*file = (WorkFile){ .path = g_build_filename(work, place, NULL),
		.real = g_build_filename(work, private ? WORK_PRIVATE : "", plain, NULL),
		.tainted = !own || is_tainted(call->desk, work, folder),
		.private = private,
		.own = own,
		.writable = own };
	file->private |= private_files_at(call->desk, file->real);
	return file;
}

void
work_file_free(WorkFile *file)
{
	g_free(file->path);
	g_free(file->real);
	g_free(file);
}

GBytes *
work_file_read(const WorkFile *file, size_t limit, GError **err)
{
	return file_read_real(file->real, limit, err);
}

static void
on_thread_ended(Desk *desk, const char *thread, G_GNUC_UNUSED State state)
{
	if (!desk->folders)
		return;
	g_autofree char *work = workdir_root(desk->path);
	g_autofree char *folder = workdir_name(thread, NULL);
	remove_if_unused(desk, work, folder);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->folders = g_new(Folders, 1);
	*desk->folders = (Folders){ path_locks_new(), g_ptr_array_new() };
	return true;
}

static void
stop(Desk *desk)
{
	path_locks_free(desk->folders->locks);
	g_ptr_array_unref(desk->folders->uses);
	g_clear_pointer(&desk->folders, g_free);
}

const Part folders_part = {
	.start = start, .stop = stop, .thread_ended = on_thread_ended
};
