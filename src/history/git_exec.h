/*
 * git_exec.h - run git itself, for what libgit2 cannot do or does slowly.
 */
#pragma once

#include <glib.h>

/* Runs git in the desk, with these NULL-terminated arguments. Returns its output. */
char *git_exec_run(const char *path, const char *const *args, GError **err);

/* Starts git in a process group of its own, to die with this thread. 0 is failure. */
GPid git_exec_start(const char *path, const char *const *args, GError **err);
