/*
 * log_index.h - find the commits that matter in a long history, without reading the rest.
 *
 * spool/cache/trail marks the branch's commits, along first parents, up to some commit.
 * Only those after it are read. If it has left the branch, all are.
 */
#pragma once

#include "history/repo.h"

/* The git_commits of a thread, or of all, latest first. A limit of 0 is none. */
GPtrArray *log_index_of(Repo *repo, git_commit *tip, const char *thread, guint limit);

/* The same one by one, so that they need not all be in memory. */
typedef void CommitVisitor(git_commit *commit, void *data);
void log_index_visit(Repo *repo, git_commit *tip, const char *thread, guint limit,
    CommitVisitor *visit, void *data);

/*
 * Grafts, as `git blame -S` reads them, that pass over the commits that change no file.
 */
char *log_index_shortcuts(Repo *repo, git_commit *tip);
