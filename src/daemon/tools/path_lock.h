/*
 * path_lock.h - keep calls from changing files that another call relies on.
 *
 * A lock lists paths, each with a mode, and is granted for all of them at once, so
 * locks cannot deadlock. A lock that waits holds up nobody. Locks live in memory only,
 * since every program that they stand for ends with the daemon.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

typedef enum {
	PATH_UNCHANGED,    /* nobody else may write there */
	PATH_WRITE,        /* others may write there too */
	PATH_WRITE_COMMON, /* likewise, for work/ without the parts that the daemon
	                      manages */
	PATH_WRITE_ALONE,  /* only its own thread may write there too */
} LockMode;

typedef struct PathLocks PathLocks;
typedef struct PathLock PathLock;

PathLocks *path_locks_new(void);

/* Every lock must have been freed. */
void path_locks_free(PathLocks *locks);

/* thread may be NULL. */
PathLock *path_lock_new(PathLocks *locks, const char *thread);
void path_lock_free(PathLock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PathLock, path_lock_free)

/* path is absolute. Unless the lock covers it already, it is no longer held. */
void path_lock_add(PathLock *lock, LockMode mode, const char *path);

/* Calls granted once the lock is held: at once if it can be. */
void path_lock_acquire(PathLock *lock, void (*granted)(void *data), void *data);
bool path_lock_is_held(const PathLock *lock);

/* Whether exactly this was added to it. */
bool path_lock_has(const PathLock *lock, LockMode mode, const char *path);

/* The name of the background job that holds it, or NULL. Such a lock may last hours. */
const char *path_lock_job(const PathLock *lock);
void path_lock_set_job(PathLock *lock, const char *job);

/* A held lock that keeps this one from being granted, a job's if there is one; or NULL.
 */
const PathLock *path_lock_blocker(const PathLock *lock);

/* The same for a lock of one path, which is not taken. */
const PathLock *path_locks_blocker(
    PathLocks *locks, const char *thread, LockMode mode, const char *path);

/* Makes the held locks on a folder follow it to its new path. */
void path_locks_rename(PathLocks *locks, const char *from, const char *to);
