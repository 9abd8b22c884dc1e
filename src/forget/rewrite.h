/*
 * rewrite.h - take a file, and its text, out of all of history.
 *
 * New objects are durable before a ref names them, and old ones go only when no
 * ref does. So a rewrite that is cut short leaves a sound repository, and doing it
 * again finishes it. The caller keeps the daemon from committing.
 */
#pragma once

#include "forget/match.h"
#include "history/repo.h"

/* The ids of all that path has held, on any ref, as a set of git_oid. */
GHashTable *rewrite_versions(Repo *repo, const char *path, GError **err);

/* Adds those in the branch's commits after since. */
bool rewrite_add_versions(Repo *repo, const char *path, const git_oid *since,
    GHashTable *versions, GError **err);

/* Checks that nothing of a person's would be lost, and writes the marker. */
bool rewrite_begin(Repo *repo, const char *path, const Matcher *matcher, GError **err);

/*
 * Removes path and its versions from every commit, redacts quotations from messages and
 * from old files, and deletes the old objects. The branch's last commit must be
 * without path; its files are left as they are.
 */
bool rewrite_history(Repo *repo, const char *path, GHashTable *versions,
    const Matcher *matcher, GError **err);
