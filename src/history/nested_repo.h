/*
 * nested_repo.h - keep `git clean -fdx` out of the folders that are never in git.
 *
 * Git spares a folder that is itself a repository, so each gets an empty one.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

bool nested_repo_exists(int root, const char *folder);

/* Gives one to each such folder that has none. */
bool nested_repos_make(int root, GError **err);
