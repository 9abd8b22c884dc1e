/*
 * decisions.h - read what people decided with git.
 *
 * A decision is a commit that takes approvals/pending/ID.md out of its folder.
 * Nothing here checks a signature, or knows whether the request is open.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

typedef struct Repo Repo;

typedef struct {
	char *request;
	bool approved; /* moved to approved/; else moved to rejected/, or deleted */
	GBytes *file;  /* as the commit has it or, if deleted, as it was; a NUL follows */
	char *commit;
	char *name, *email; /* the committer's, which anyone can claim */
	GBytes *signature;  /* armoured; NULL if the commit is not signed */
	GBytes *payload;    /* what it signs, in the namespace "git" */
} GitDecision;

void decision_free(GitDecision *decision);

/* The person's commit, late on the desk's branch, that decided a request; or NULL. */
GitDecision *decision_find(Repo *repo, const char *request);

/* Whether a request's move is staged, and so about to be committed. */
bool decision_is_staged(Repo *repo, const char *request);

/* What is new on one branch under decide/. */
typedef struct {
	char *branch; /* "decide/alice" */
	char *tip;
	GPtrArray *decisions; /* oldest first */
	bool merged;          /* the desk's branch already has the tip */
	bool foreign;         /* it carries history that the desk no longer has */
} Push;

/* The Pushes whose tips differ from those in seen, a table from branch to tip. */
GPtrArray *decision_pushes(Repo *repo, GHashTable *seen, GError **err);
