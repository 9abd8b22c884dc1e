/*
 * trail.h - find a thread's commits without reading all the others.
 *
 * spool/cache/trail lists the branch's commits with a hash of their threads, up to
 * some commit. Only those after it are read. If it has left the branch, all are.
 */
#pragma once

#include "history/repo.h"

/* The git_commits of a thread, or of all, from tip back along first parents; limit may be
 * 0. */
GPtrArray *trail_of(Repo *repo, git_commit *tip, const char *thread, guint limit);
