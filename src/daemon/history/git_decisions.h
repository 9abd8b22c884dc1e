/*
 * git_decisions.h - the audit part's look-out for decisions made with git.
 *
 *	audit/pushed/BRANCH   {branch, tip}: how far a branch under decide/ has been read
 */
#pragma once

#include "daemon/history/history.h"

typedef struct GitDecisions GitDecisions;

GitDecisions *git_decisions_new(Desk *desk);
void git_decisions_free(GitDecisions *moves);

/* As history_listen() and history_trace(). */
void git_decisions_listen(GitDecisions *moves, AuditPushed *pushed);
void git_decisions_trace(GitDecisions *moves, const char *request, AuditTraced *traced);

/* Something in .git has changed; with pushed, perhaps a branch under decide/. */
void git_decisions_notify(GitDecisions *moves, bool pushed);

bool git_decisions_is_busy(const GitDecisions *moves);
