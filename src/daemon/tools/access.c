#include "daemon/tools/access.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/workdir.h"
#include "daemon/tools/shell_exec.h"
#include "memory/place.h"
#include "sys/sandbox.h"

/* Starts the name under which a session remembers one of access_write_times(). */
#define WROTE "wrote/"

struct Access {
	FolderUse *use;
	bool shell;
	bool beyond_thread; /* it can read outside content that its thread has not */
	gint64 began;       /* 0 unless it can write the common area from a sandbox */
	json_t *seen;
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
	if (shell_is(tool))
		return;
	path_lock_add(call->lock, PATH_WRITE_COMMON, work);
	for (char **listed = tool->write; *listed; listed++) {
		g_autofree char *real = sandbox_resolve(tool->desk, *listed);
		if (real && !path_within(real, work))
			path_lock_add(call->lock, PATH_WRITE, real);
	}
}

WorkView
access_view(const Call *call, const Tool *tool)
{
	return (
	    WorkView){ .access = shell_is(tool) ? shell_access(call->args) : WORK_COMMON,
		.folder = call->folder,
		.private = call->private };
}

static bool
lists_private_notes(const char *desk, char **paths)
{
	g_autofree char *notes = sandbox_resolve(desk, PRIVATE_DIR),
	                *memory = sandbox_resolve(desk, MEMORY_DIR);
	for (; notes && *paths; paths++) {
		g_autofree char *real = sandbox_resolve(desk, *paths);
		if (real && (path_within(real, notes) || g_strcmp0(real, memory) == 0))
			return true;
	}
	return false;
}

/* The system call, since a preloaded library that shifts our clock leaves files' alone.
 */
static gint64
file_clock(clockid_t clock)
{
	struct timespec now = { 0 };
	syscall(SYS_clock_gettime, clock, &now);
	return now.tv_sec * G_GINT64_CONSTANT(1000000000) + now.tv_nsec;
}

Access *
access_begin(const Call *call, const Tool *tool, GError **err)
{
	bool shell = shell_is(tool), outside = !shell || is_shared(call);
	g_autofree Access *access = g_new0(Access, 1);
	access->shell = shell;
	if (!runs_here(tool))
		return g_steal_pointer(&access);
	bool private =
	    outside && *tool->read && lists_private_notes(tool->desk, tool->read);
	if (!(access->use = folder_use_new(call, outside, private, err)))
		return NULL;
	access->beyond_thread = outside || (access->use->tainted && !call->tainted);
	if (!shell && !tool->unconfined)
		access->began = file_clock(CLOCK_REALTIME_COARSE);
	return g_steal_pointer(&access);
}

void
access_free(Access *access)
{
	g_clear_pointer(&access->use, folder_use_free);
	json_decref(access->seen);
	g_free(access);
}

bool
access_is_private(const Access *access)
{
	return access->use && access->use->private;
}

void
access_label(Access *access, Outcome *outcome)
{
	outcome->private |= access_is_private(access);
	if (access->shell) {
		outcome->external = access->use->tainted;
		outcome->personal |= access->beyond_thread;
	}
	if (!access->began)
		return;
	g_autofree char *name = g_strdup_printf(WROTE "%" G_GINT64_FORMAT, access->began);
	json_decref(access->seen);
	outcome->seen = access->seen = json_pack("{so}", name,
	    json_sprintf(
	        "%" G_GINT64_FORMAT, file_clock(CLOCK_REALTIME) - access->began));
}

json_t *
access_write_times(const Thread *thread)
{
	json_t *times = json_array(), *length;
	const char *name;
	json_object_foreach(thread->session.seen, name, length) {
		if (!g_str_has_prefix(name, WROTE) || !json_is_string(length))
			continue;
		json_int_t start = g_ascii_strtoll(name + strlen(WROTE), NULL, 10);
		json_array_append_new(times,
		    json_pack("[II]", start,
		        start + g_ascii_strtoll(json_string_value(length), NULL, 10)));
	}
	return times;
}
