/*
 * history.h - the daemon's changes to tracked files, and their commits.
 *
 * All of it is part of the caller's transaction. Git follows from a durable
 * backlog, off the main loop; nobody waits for it.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "history/decisions.h"

/*
 * store_replace(), and a change for owner's next commit. An owner is any name
 * for one piece of work: "thread/NAME", "request/ID", "sent". Files that are
 * never in git are written, and left out of the commit. In approvals/pending/,
 * approved/ and rejected/, only this changes what git has, never a person's edit.
 */
void history_write(
    Desk *desk, const char *owner, const char *path, GBytes *before, GBytes *after);

/* All but subject may be left out. Nothing in the texts can pass for a trailer. */
typedef struct {
	const char *subject;
	const char *body;
	const char *author; /* a person's name; else the daemon's */
	json_t *trailers;   /* {"Thread": "main", "Tool": ["memory", "send"]} */
	const char *merge;  /* a commit to record as the second parent */
	bool urgent;        /* commit now, not with the next batch */
} Commit;

/* Commits what owner has written since its last commit, even if that is nothing. */
void history_commit(Desk *desk, const char *owner, const Commit *commit);

/*
 * Whether the work tree is passing through a rebase, or is on another branch.
 * Meanwhile config, tools, timers and decisions keep their last values; when it
 * ends, desk_resume() is called.
 */
bool history_is_frozen(Desk *desk);

/*
 * False during a rebase or on another branch, for a file that git tracks: a change would
 * be in git's way, and then be undone. The error is for the model.
 */
bool history_may_write(Desk *desk, const char *path, GError **err);

/*
 * Whether git, and not `rm`, may have taken away a file that we wrote at that time: it
 * was not committed yet, or the branch has been reset to before it.
 */
bool history_explains_absence(Desk *desk, const char *path, Time written);

/* Hears of each decision that is pushed to decide/NAME, once, in a transaction. */
typedef void DecisionPushed(Desk *desk, const char *branch, const GitDecision *decision);
void history_listen(Desk *desk, DecisionPushed *pushed);

/*
 * Finds the commit by which a person took a request out of pending/; decision is
 * NULL if there is none. After `git mv` it waits a minute for the commit. traced
 * is called later, and once however often a request is asked about meanwhile.
 */
typedef void DecisionTraced(Desk *desk, const char *request, const GitDecision *decision);
void history_trace(Desk *desk, const char *request, DecisionTraced *traced);
