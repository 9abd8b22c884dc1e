/*
 * git_decisions.h - watch for decisions that are made with git.
 *
 *	audit/pushed/BRANCH   {branch, tip}: how far a branch under decide/ has been read
 */
#pragma once

#include "daemon/history/history.h"

typedef struct GitDecisions GitDecisions;

GitDecisions *git_decisions_new(Desk *desk);
void git_decisions_free(GitDecisions *watcher);

/* As history_listen() and history_trace(). */
void git_decisions_listen(GitDecisions *watcher, DecisionPushed *pushed);
void git_decisions_trace(
    GitDecisions *watcher, const char *request, DecisionTraced *traced);

/* Something in .git has changed; with pushed, perhaps a branch under decide/. */
void git_decisions_notify(GitDecisions *watcher, bool pushed);

bool git_decisions_is_busy(const GitDecisions *watcher);
