/*
 * workdir.h - the parts of work/, and the folder that each line of work has there.
 *
 *	threads/NAME      a thread's folder; @NAME is that of a timer's threads
 *	aside/NAME/TIME   what an earlier session left in it
 *	kept/             attachments, and the whole of long texts
 *	private/          the same three, for what is private
 *
 * The daemon manages those. All else in work/ is the common area, where tools keep
 * their state. A folder that turns private moves to private/threads/NAME, and leaves a
 * symlink. So its path stays good, and it vanishes at once from every sandbox that
 * hides private/, also from one that is running.
 *
 * "work" is what workdir_root() gives. Returned strings are the caller's.
 */
#pragma once

#include "base/thread_settings.h"

#define WORK_THREADS "threads"
#define WORK_ASIDE "aside"
#define WORK_KEPT "kept"
#define WORK_PRIVATE "private"

/* The real path of a desk's work/, which need not exist. */
char *workdir_root(const char *desk);

/* The name of the folder for a session that starts with settings, which may be NULL. */
char *workdir_name(const char *thread, const ThreadSettings *settings);
bool workdir_is_timers(const char *name);

/* A folder's path as model and owner are given it. */
char *workdir_path(const char *work, const char *name);

/* Where the folder lies: that path, or the one in private/. */
char *workdir_real_path(const char *work, const char *name);

bool workdir_is_private(const char *work, const char *name);

/* True also if there is no such folder. */
bool workdir_is_empty(const char *work, const char *name);

/* Whether a path relative to work/ is in one of the parts that the daemon manages. */
bool workdir_is_managed(const char *place);

/* Makes work/ and its parts. Fails if one of them is anything but a real folder. */
bool workdir_prepare(const char *work, GError **err);

/* Makes a folder, unless it is there; with private, it is private from now on. */
bool workdir_make(const char *work, const char *name, bool private, GError **err);

/* Moves a folder into aside/, and returns its new path; NULL if there is none. */
char *workdir_set_aside(const char *work, const char *name, const char *time);

/* Whether there was such a folder, and it was empty. */
bool workdir_remove_if_empty(const char *work, const char *name);
