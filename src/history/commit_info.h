/*
 * commit_info.h - read a commit as what it records.
 *
 *	{commit, time, kind, author, subject, body, thread, events, tools, approvals,
 *	 tokens, cost, request, decision}
 *
 * kind is run, request, decision, forget, edit (a person's) or desk (the daemon's
 * own book-keeping). What a commit does not say is left out.
 */
#pragma once

#include "base/json.h"
#include "history/repo.h"

json_t *commit_info_read(const git_commit *commit, GTimeZone *zone);

/* The paths in which a commit differs from its first parent. */
json_t *commit_info_files(Repo *repo, const git_commit *commit);

/* The threads that a commit names. Much quicker than commit_info_read(). */
GStrv commit_info_threads(const git_commit *commit);

/* Replaces *commit with its first parent, or with NULL if it has none. */
void commit_info_step_back(git_commit **commit);
