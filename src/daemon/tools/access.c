#include "daemon/tools/access.h"

#include <errno.h>

#include "base/file.h"
#include "base/workdir.h"
#include "daemon/memory/context.h"
#include "daemon/tools/private_files.h"
#include "daemon/tools/projects.h"
#include "sys/file_times.h"
#include "sys/job.h"

/* These start the names under which a session remembers its access_write_times(). */
#define WROTE_COMMON "wrote/"
#define WROTE_PROJECT "wrote-project/"

struct Access {
	Desk *desk;
	char *thread;
	FolderUse *use;
	bool shell;
	bool beyond_thread; /* it can read outside content that its thread has not */
	json_t *projects;   /* that it may write */
	GString *remarks;
	ProjectUse *guard;
	gint64 began; /* 0 unless it can write more than its folder, from a sandbox */
	json_t *seen;
	PrivateUse *files; /* NULL if it sees only its folder */

	/* What a command has written is synced, on a thread, before the model hears of
	 * it. */
	gint64 shell_began;
	Job *sync;
	GStrv synced;
	int sync_errno;
	AccessDone *swept;
	void *data;
};

/* A server that is reached by its URL has no files of ours. */
static bool
runs_here(const Tool *tool)
{
	return !field_str(tool->mcp, "url");
}

static bool
is_shared(const Call *call)
{
	return shell_access(call->args) == WORK_SHARED;
}

static bool
names_project(const Call *call, const char *project)
{
	return strstr(field_str(call->args, "command") ?: "", strrchr(project, '/')) !=
	    NULL;
}

/*
 * A command waits only for a project that it names, and never for a job, which may take
 * hours; it can still read the others. A job takes no more projects than it names.
 */
static void
lock_projects(Call *call)
{
	g_auto(GStrv) projects = shell_projects(call->desk, NULL);
	bool only_named = false;
	for (char **project = projects; project && *project; project++)
		only_named |=
		    shell_is_background(call->args) && names_project(call, *project);
	for (char **project = projects; project && *project; project++) {
		bool named = names_project(call, *project);
		const PathLock *holder = path_locks_blocker(
		    folders_locks(call->desk), call->thread, PATH_WRITE_ALONE, *project);
		if (holder ? named && !path_lock_job(holder) : named || !only_named)
			path_lock_add(call->lock, PATH_WRITE_ALONE, *project);
	}
}

void
access_lock(Call *call, const Tool *tool)
{
	if (call->lock)
		return;
	call->lock = path_lock_new(folders_locks(call->desk), call->thread);
	if (!tool || !runs_here(tool))
		return;
	g_autofree char *work = workdir_root(call->desk->path);
	g_autofree char *folder = workdir_path(work, call->folder);
	path_lock_add(call->lock, PATH_WRITE, folder);
	if (shell_is(tool)) {
		if (is_shared(call))
			lock_projects(call);
		return;
	}
	path_lock_add(call->lock, PATH_WRITE_COMMON, work);
	for (char **listed = tool->write; *listed; listed++) {
		g_autofree char *real = sandbox_resolve(tool->desk, *listed);
		if (real && !path_within(real, work))
			path_lock_add(call->lock, PATH_WRITE, real);
	}
}

WorkView
access_view(const Access *access, const Call *call)
{
	return (
	    WorkView){ .access = access->shell ? shell_access(call->args) : WORK_COMMON,
		.folder = call->folder,
		.private = call->private,
		.hidden = access->files ? private_use_hidden(access->files) : NULL };
}

static bool
find_projects(Access *access, const Call *call, GError **err)
{
	g_auto(GStrv) projects = shell_projects(call->desk, err);
	const char *const *hidden = private_use_hidden(access->files);
	for (const char *const *path = hidden; projects && *path; path++)
		if (!g_strv_contains((const char *const *)projects, *path)) {
			g_string_append(access->remarks,
			    "\n[Private files in work/ are unreadable unless the command names them, which makes this thread private.]");
			break;
		}
	for (char **project = projects; project && *project; project++)
		if (g_strv_contains(hidden, *project))
			g_string_append_printf(access->remarks,
			    "\n[%s holds private files, and is hidden unless the command names it, which makes this thread private.]",
			    *project);
		else if (path_lock_has(call->lock, PATH_WRITE_ALONE, *project))
			strings_add(access->projects, *project);
		else if (names_project(call, *project))
			g_string_append_printf(access->remarks,
			    "\n[%s was read-only: a job of another thread is writing there.]",
			    *project);
	return projects != NULL;
}

PrivateUse *
access_private_use(const Call *call, const Tool *tool, const char *program)
{
	g_autofree char *work = workdir_root(call->desk->path),
	                *json = json_to_text(call->args);
	g_autofree char *unescaped = g_strcompress(json);
	return private_use_new(call->desk,
	    &(PrivateReader){ .tool = tool,
	        .program = shell_is(tool) ? NULL : program,
	        .text = shell_is(tool) ? field_str(call->args, "command") : unescaped,
	        .private = call->private || workdir_is_private(work, call->folder) });
}

static bool
prepare(Access *access, const Call *call, const Tool *tool, GError **err)
{
	bool outside = !access->shell || is_shared(call);
	if (outside)
		access->files = access_private_use(call, tool, "run");
	if (access->shell && outside && !find_projects(access, call, err))
		return false;
	bool private = outside && private_use_is_private(access->files);
	outside |= access->shell && shell_is_networked(call->args);
	if (!(access->use = folder_use_new(call, outside, private, err)))
		return false;
	access->beyond_thread = outside || (access->use->tainted && !call->tainted);
	if (access->shell ? json_array_size(access->projects) > 0 : !tool->unconfined)
		access->began = file_times_before();
	if (access->files)
		private_use_begin(access->files, access->shell ? access->projects : NULL);
	return true;
}

Access *
access_begin(const Call *call, const Tool *tool, GError **err)
{
	Access *access = g_new(Access, 1);
	*access = (Access){ .desk = call->desk,
		.thread = g_strdup(call->thread),
		.shell = shell_is(tool),
		.projects = json_array(),
		.remarks = g_string_new(NULL) };
	if (runs_here(tool) && !prepare(access, call, tool, err))
		g_clear_pointer(&access, access_free);
	return access;
}

void
access_free(Access *access)
{
	g_clear_pointer(&access->sync, job_free);
	g_strfreev(access->synced);
	if (access->files && access->use && access->use->private)
		private_use_set_private(access->files);
	g_clear_pointer(&access->files, private_use_free);
	g_clear_pointer(&access->guard, project_use_free);
	g_clear_pointer(&access->use, folder_use_free);
	g_string_free(access->remarks, TRUE);
	json_decref(access->projects);
	json_decref(access->seen);
	g_free(access->thread);
	g_free(access);
}

void
access_guard(Access *access, AccessDone *done, void *data)
{
	if (json_array_size(access->projects))
		access->guard = project_use_new(
		    access->desk, access->thread, access->projects, done, data);
	else
		done(data);
}

/* The folders of the stamped skills, which would taint whoever reads them. */
static GStrv
stamped_skills(Desk *desk)
{
	const GPtrArray *skills = context_notes(desk)->entries[INDEX_SKILLS];
	g_autoptr(json_t) folders = json_array();
	for (guint i = 0; i < skills->len; i++) {
		const NoteEntry *skill = skills->pdata[i];
		g_autofree char *folder = g_path_get_dirname(skill->path);
		if (skill->fact.stamped && path_within(folder, SKILLS_DIR))
			strings_add(folders, path_within(folder, SKILLS_DIR));
	}
	return strings_to_vector(folders);
}

Child *
access_start_shell(Access *access, const Call *call, ShellCommand command)
{
	g_autoptr(json_t) mounts =
	    access->guard ? project_use_mounts(access->guard) : NULL;
	g_auto(GStrv) hidden = access->use->tainted ? NULL : stamped_skills(call->desk);
	command.command = field_str(call->args, "command");
	command.input = field_str(call->args, SHELL_INPUT);
	command.work = access_view(access, call);
	command.network = shell_is_networked(call->args);
	command.mounts = mounts;
	command.hidden_skills = (const char *const *)hidden;
	access->shell_began = file_times_before();
	return shell_run(call->desk, &command);
}

GStrv
access_writable(const Access *access)
{
	g_autoptr(json_t) paths = json_copy(access->projects);
	g_autofree char *work = workdir_root(access->desk->path);
	g_autofree char *folder = access->use->folder
	    ? workdir_real_path(work, access->use->folder)
	    : g_strdup(access->use->aside);
	strings_add(paths, folder);
	return strings_to_vector(paths);
}

bool
access_needs_sweep(const Access *access)
{
	return access->shell;
}

/* On a thread. */
static void
sync_written(void *data)
{
	Access *access = data;
	for (char **path = access->synced; *path; path++)
		if (!file_times_sync_since(*path, access->shell_began))
			access->sync_errno = errno;
}

static void
on_synced(void *data)
{
	Access *access = data;
	g_clear_pointer(&access->sync, job_free);
	if (access->sync_errno)
		g_string_append_printf(access->remarks,
		    "\n[What it wrote may not have reached the disk: %s.]",
		    g_strerror(access->sync_errno));
	access->swept(access->data);
}

static void
start_sync(void *data)
{
	Access *access = data;
	access->synced = access_writable(access);
	access->sync = job_start(sync_written, on_synced, access);
}

void
access_sweep(Access *access, bool last, AccessDone *done, void *data)
{
	/* A job's folder may have turned private since it started. */
	if (access->files && access->use && access->use->private)
		private_use_set_private(access->files);
	access->swept = done;
	access->data = data;
	if (access->guard)
		project_use_sweep(
		    access->guard, last, last ? start_sync : done, last ? access : data);
	else if (last)
		start_sync(access);
	else
		done(data);
}

char *
access_remarks(const Access *access)
{
	GString *remarks = g_string_new(access->remarks->str);
	if (access->guard)
		project_use_remark(access->guard, remarks);
	return g_string_free(remarks, FALSE);
}

bool
access_is_private(Access *access)
{
	if (access->use && !access->use->private && access->files &&
	    private_use_update(access->files))
		folder_use_set_private(access->use);
	return access->use && access->use->private;
}

void
access_label(Access *access, Outcome *outcome, GTimeSpan longer)
{
	outcome->private |= access_is_private(access);
	if (access->shell) {
		outcome->external = access->use->tainted;
		outcome->personal |= access->beyond_thread;
	}
	if (!access->began)
		return;
	g_autofree char *name = g_strdup_printf("%s%" G_GINT64_FORMAT,
	    access->shell ? WROTE_PROJECT : WROTE_COMMON, access->began);
	json_decref(access->seen);
	outcome->seen = access->seen = json_pack("{so}", name,
	    json_sprintf(
	        "%" G_GINT64_FORMAT, file_times_after() + longer * 1000 - access->began));
}

json_t *
access_write_times(const Thread *thread, bool projects)
{
	const char *prefix = projects ? WROTE_PROJECT : WROTE_COMMON, *name;
	json_t *times = json_array(), *length;
	json_object_foreach(thread->session.seen, name, length) {
		if (!g_str_has_prefix(name, prefix) || !json_is_string(length))
			continue;
		json_int_t start = g_ascii_strtoll(name + strlen(prefix), NULL, 10);
		json_array_append_new(times,
		    json_pack("[II]", start,
		        start + g_ascii_strtoll(json_string_value(length), NULL, 10)));
	}
	return times;
}
