#include "daemon/tools/path_lock.h"

#include "base/file.h"
#include "base/workdir.h"

typedef struct {
	LockMode mode;
	char *path;
} LockedPath;

struct PathLocks {
	GQueue held, waiting;
	guint granter;
};

struct PathLock {
	PathLocks *locks;
	char *thread, *job;
	GArray *paths;
	bool held;
	void (*granted)(void *data);
	void *data;
};

PathLocks *
path_locks_new(void)
{
	return g_new0(PathLocks, 1);
}

void
path_locks_free(PathLocks *locks)
{
	g_clear_handle_id(&locks->granter, g_source_remove);
	g_free(locks);
}

static void
locked_path_clear(void *data)
{
	g_free(((LockedPath *)data)->path);
}

PathLock *
path_lock_new(PathLocks *locks, const char *thread)
{
	PathLock *lock = g_new(PathLock, 1);
	*lock = (PathLock){ .locks = locks,
		.thread = g_strdup(thread),
		.paths = g_array_new(FALSE, FALSE, sizeof(LockedPath)) };
	g_array_set_clear_func(lock->paths, locked_path_clear);
	return lock;
}

static bool
covers(const LockedPath *outer, const char *path)
{
	const char *rest = path_within(path, outer->path);
	return rest && !(outer->mode == PATH_WRITE_COMMON && workdir_is_managed(rest));
}

static bool
paths_conflict(const LockedPath *a, const LockedPath *b, bool same_thread)
{
	if (!covers(a, b->path) && !covers(b, a->path))
		return false;
	if (a->mode == PATH_UNCHANGED || b->mode == PATH_UNCHANGED)
		return a->mode != b->mode;
	return !same_thread &&
	    (a->mode == PATH_WRITE_ALONE || b->mode == PATH_WRITE_ALONE);
}

static bool
locks_conflict(const PathLock *a, const PathLock *b)
{
	bool same_thread = g_strcmp0(a->thread, b->thread) == 0;
	for (guint i = 0; i < a->paths->len; i++)
		for (guint j = 0; j < b->paths->len; j++)
			if (paths_conflict(&g_array_index(a->paths, LockedPath, i),
			        &g_array_index(b->paths, LockedPath, j), same_thread))
				return true;
	return false;
}

const PathLock *
path_lock_blocker(const PathLock *lock)
{
	const PathLock *blocker = NULL;
	for (const GList *link = lock->locks->held.head; link; link = link->next)
		if (link->data != lock && !(blocker && blocker->job) &&
		    locks_conflict(lock, link->data))
			blocker = link->data;
	return blocker;
}

const PathLock *
path_locks_blocker(PathLocks *locks, const char *thread, LockMode mode, const char *path)
{
	g_autoptr(PathLock) lock = path_lock_new(locks, thread);
	path_lock_add(lock, mode, path);
	return path_lock_blocker(lock);
}

static void
grant(PathLock *lock)
{
	g_queue_remove(&lock->locks->waiting, lock);
	g_queue_push_tail(&lock->locks->held, lock);
	lock->held = true;
	lock->granted(lock->data);
}

/* Grants one lock a turn, since its callback may free or add any other. */
static gboolean
grant_next(void *data)
{
	PathLocks *locks = data;
	for (const GList *link = locks->waiting.head; link; link = link->next)
		if (!path_lock_blocker(link->data)) {
			grant(link->data);
			return G_SOURCE_CONTINUE;
		}
	locks->granter = 0;
	return G_SOURCE_REMOVE;
}

static void
grant_soon(PathLocks *locks)
{
	if (locks->waiting.length && !locks->granter)
		locks->granter =
		    g_idle_add_full(G_PRIORITY_DEFAULT, grant_next, locks, NULL);
}

static void
release(PathLock *lock)
{
	g_queue_remove(&lock->locks->waiting, lock);
	if (!lock->held)
		return;
	g_queue_remove(&lock->locks->held, lock);
	lock->held = false;
	grant_soon(lock->locks);
}

void
path_lock_free(PathLock *lock)
{
	release(lock);
	g_array_unref(lock->paths);
	g_free(lock->thread);
	g_free(lock->job);
	g_free(lock);
}

void
path_lock_add(PathLock *lock, LockMode mode, const char *path)
{
	for (guint i = 0; i < lock->paths->len; i++) {
		const LockedPath *old = &g_array_index(lock->paths, LockedPath, i);
		if (old->mode == mode && covers(old, path))
			return;
	}
	release(lock);
	LockedPath locked = { mode, g_strdup(path) };
	g_array_append_val(lock->paths, locked);
}

void
path_lock_acquire(PathLock *lock, void (*granted)(void *data), void *data)
{
	lock->granted = granted;
	lock->data = data;
	if (lock->held)
		granted(data);
	else if (path_lock_blocker(lock))
		g_queue_push_tail(&lock->locks->waiting, lock);
	else
		grant(lock);
}

bool
path_lock_is_held(const PathLock *lock)
{
	return lock->held;
}

bool
path_lock_has(const PathLock *lock, LockMode mode, const char *path)
{
	for (guint i = 0; i < lock->paths->len; i++) {
		const LockedPath *locked = &g_array_index(lock->paths, LockedPath, i);
		if (locked->mode == mode && g_str_equal(locked->path, path))
			return true;
	}
	return false;
}

const char *
path_lock_job(const PathLock *lock)
{
	return lock->job;
}

void
path_lock_set_job(PathLock *lock, const char *job)
{
	g_free(lock->job);
	lock->job = g_strdup(job);
}

void
path_locks_rename(PathLocks *locks, const char *from, const char *to)
{
	for (const GList *link = locks->held.head; link; link = link->next) {
		const PathLock *lock = link->data;
		for (guint i = 0; i < lock->paths->len; i++) {
			LockedPath *locked = &g_array_index(lock->paths, LockedPath, i);
			if (!g_str_equal(locked->path, from))
				continue;
			g_free(locked->path);
			locked->path = g_strdup(to);
		}
	}
	grant_soon(locks);
}
