/*
 * git_exec.h - run git itself, for what libgit2 cannot do or does slowly.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

/* Runs git in the desk, with these NULL-terminated arguments. Returns its output. */
char *git_exec_run(const char *path, const char *const *args, GError **err);

/* Clones the newest commit of a branch, or if that is NULL of the default one. */
bool git_exec_clone(const char *url, const char *branch, const char *path, GError **err);

/*
 * Starts merging the small packs, in a process group of its own that dies with this
 * thread; 0 is failure. History is read no further back than the commits in the file
 * boundaries.
 */
GPid git_exec_repack(const char *path, const char *boundaries, GError **err);
