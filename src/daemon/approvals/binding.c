/*
 *	lock --> preview --> snapshot --> done
 *	  ^---------------------+  if it reached a file that the lock did not cover
 */
#include "daemon/approvals/binding.h"

#include "approvals/snapshot.h"
#include "base/file.h"
#include "base/layout.h"
#include "base/text.h"
#include "base/workdir.h"
#include "daemon/outbox/send.h"
#include "daemon/tools/access.h"
#include "daemon/tools/calls.h"
#include "daemon/tools/shell_exec.h"
#include "sys/job.h"

#define MAX_ARGUMENTS (256 * KIB)

typedef struct {
	Call *call;
	Call *copy;     /* on which the preview runs, so that call's abandon stays ours */
	Tool *tool;     /* NULL for a built-in tool that runs no program */
	json_t *issued; /* NULL unless the files are to be held */
	bool wants_preview;
	char *preview;
	BindingDone *done;
	void *data;

	/* What the job's thread reads and writes. */
	Job *job;
	int cancelled;
	GStrv projects, elsewhere;
	json_t *written, *write_times, *project_times;
	char *digest;
	Snapshot *snapshot;
	GError *error;
} Binder;

static void
drop_job(Binder *binder)
{
	g_clear_pointer(&binder->job, job_free);
	g_clear_pointer(&binder->snapshot, snapshot_free);
	g_clear_pointer(&binder->digest, g_free);
	g_clear_error(&binder->error);
}

static void
binder_free(void *data)
{
	Binder *binder = data;
	g_atomic_int_set(&binder->cancelled, 1);
	drop_job(binder);
	call_abandon(binder->copy);
	g_clear_pointer(&binder->tool, tool_unref);
	g_strfreev(binder->projects);
	g_strfreev(binder->elsewhere);
	json_decref(binder->issued);
	json_decref(binder->written);
	json_decref(binder->write_times);
	json_decref(binder->project_times);
	g_free(binder->preview);
	g_free(binder);
}

static void
finish(Binder *binder, const Binding *binding)
{
	binder->call->abandon = NULL;
	binder->call->work = NULL;
	binder->done(binder->call, binding, binder->data);
	binder_free(binder);
}

static bool
is_owners_tool(const Binder *binder)
{
	return binder->tool && !shell_is(binder->tool);
}

/* On the job's thread. */
static void
read_files(void *data)
{
	Binder *binder = data;
	const Call *call = binder->copy;
	bool shell = binder->tool && shell_is(binder->tool);
	bool unconfined = binder->tool && binder->tool->unconfined;
	binder->digest = is_owners_tool(binder)
	    ? tool_digest(binder->tool)
	    : text_digest(call->tool, strlen(call->tool));
	binder->snapshot =
	    snapshot_take(&(SnapshotSpec){ .desk = call->desk->path,
	                      .args = call->args,
	                      .folder = call->folder,
	                      .in_folder = shell,
	                      .whole_folder = unconfined || shell,
	                      .commands = unconfined || shell,
	                      .projects = (const char *const *)binder->projects,
	                      .project_times = binder->project_times,
	                      .elsewhere = (const char *const *)binder->elsewhere,
	                      .written = binder->written,
	                      .write_times = binder->write_times,
	                      .cancelled = &binder->cancelled },
	        &binder->error);
}

static void on_locked(void *data);

/* An approval that seems to do nothing for hours must be explained. */
static void
acquire(Binder *binder)
{
	const Call *call = binder->call;
	const PathLock *blocker = path_lock_blocker(call->lock);
	const char *job = blocker ? path_lock_job(blocker) : NULL;
	if (job)
		messages_notice(call->desk, call->thread, NULL,
		    "The approved call of %s waits for %s, which could change its files. To go on now: nightdesk cancel %s",
		    call->tool, job, job);
	path_lock_acquire(call->lock, on_locked, binder);
}

/* Whether the call's lock is still held, now that it must cover these too. */
static bool
lock_covers(const Binder *binder, const json_t *paths)
{
	for (size_t i = 0; i < json_array_size(paths); i++)
		path_lock_add(binder->call->lock, PATH_UNCHANGED,
		    json_string_value(json_array_get(paths, i)));
	return path_lock_is_held(binder->call->lock);
}

static bool
reaches_private_files(Desk *desk, const json_t *paths)
{
	for (size_t i = 0; i < json_array_size(paths); i++)
		if (private_files_at(desk, json_string_value(json_array_get(paths, i))))
			return true;
	return false;
}

static void
on_read(void *data)
{
	Binder *binder = data;
	const Snapshot *snapshot = binder->snapshot;
	if (!binder->digest || !snapshot) {
		finish(binder,
		    &(Binding){ .error = snapshot ? "the tool is gone"
		                                  : binder->error->message });
		return;
	}
	if (binder->issued && !lock_covers(binder, snapshot->reached)) {
		drop_job(binder);
		acquire(binder);
		return;
	}
	g_autoptr(json_t) bound = json_pack("{ss ss* sO sO*}", "tool", binder->digest,
	    "preview", binder->preview, "files", snapshot->files, "written",
	    json_array_size(snapshot->written) ? snapshot->written : NULL);
	bool private = snapshot->private || binder->copy->private ||
	    reaches_private_files(binder->call->desk, snapshot->reached);
	finish(binder, &(Binding){ bound, snapshot->texts, private, NULL, false });
}

static void
on_previewed(G_GNUC_UNUSED Call *copy, const char *text, const char *error, void *data)
{
	Binder *binder = data;
	if (error) {
		finish(binder,
		    &(Binding){ .error = error,
		        .private = binder->copy->private,
		        .external = is_owners_tool(binder) });
		return;
	}
	g_free(binder->preview);
	binder->preview = g_strdup(text);
	binder->job = job_start(read_files, on_read, binder);
}

static void
on_locked(void *data)
{
	Binder *binder = data;
	if (binder->wants_preview)
		calls_preview(binder->copy, on_previewed, binder);
	else
		on_previewed(NULL, field_str(binder->issued, "preview"), NULL, binder);
}

static Binder *
binder_new(Call *call, BindingDone *done, void *data)
{
	Binder *binder = g_new(Binder, 1);
	*binder = (Binder){ .call = call,
		.copy = call_new(call, 0),
		.tool = calls_tool(call),
		.wants_preview = true,
		.done = done,
		.data = data };
	if (binder->tool)
		binder->projects = shell_projects(call->desk, NULL);
	if (is_owners_tool(binder))
		binder->elsewhere = calls_writable_paths(call->desk);
	call->abandon = binder_free;
	call->work = binder;
	return binder;
}

/* Finishes the binder if the call cannot be bound. */
static bool
can_bind(Binder *binder)
{
	const Call *call = binder->call;
	g_autofree char *args = json_to_text(call->args);
	const char *error = NULL;
	if (!binder->tool && !builtin_find(call->desk->builtins, call->tool))
		error = "the tool is gone";
	else if (strlen(args) > MAX_ARGUMENTS)
		error = "the arguments are over 256 KiB, too much for a person to review";
	if (error)
		finish(binder, &(Binding){ .error = error });
	return !error;
}

void
binding_take(Call *call, BindingDone *done, void *data)
{
	Binder *binder = binder_new(call, done, data);
	if (binder->tool && binder->tool->unconfined && call->context) {
		binder->write_times = access_write_times(call->context, false);
		binder->project_times = access_write_times(call->context, true);
	}
	if (can_bind(binder))
		on_locked(binder);
}

/* The paths that a snapshot will most likely reach, which saves taking it twice. */
static json_t *
issued_paths(const Binder *binder)
{
	const Call *call = binder->call;
	g_autofree char *work = workdir_root(call->desk->path);
	json_t *paths = json_array(), *digest;
	const char *name;
	json_object_foreach(json_object_get(binder->issued, "files"), name, digest) {
		g_autofree char *path =
		    g_canonicalize_filename(path_within(name, "work") ?: name, work);
		strings_add(paths, path);
	}
	g_autofree char *folder = workdir_path(work, call->folder);
	if (binder->tool && binder->tool->unconfined)
		strings_add(paths, folder);
	return paths;
}

void
binding_hold(Call *call, json_t *issued, bool preview, BindingDone *done, void *data)
{
	Binder *binder = binder_new(call, done, data);
	binder->issued = json_incref(issued);
	binder->written = json_deep_copy(json_object_get(issued, "written"));
	binder->wants_preview = preview;
	if (!can_bind(binder))
		return;
	access_lock(call, binder->tool);
	g_autoptr(json_t) paths = issued_paths(binder);
	lock_covers(binder, paths);
	acquire(binder);
}
