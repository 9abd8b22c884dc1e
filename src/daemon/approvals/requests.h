/*
 * requests.h - calls and questions that wait for a person.
 *
 * When a request ends, and its call has run if it was approved, each thread
 * that waits for it gets an event of the daemon's own. Its text, and its data
 * if the result is external, tell the model what happened, and its outcome is
 *
 *	{"request": ID, "call": the call's id, "tool", "ran", "error", "approved",
 *	 "changed", "seen", "cost", "reply": the owner's own words, "quiet"}
 *
 * A request that is issued anew keeps its first id there. "quiet" is set if the
 * thread withdrew it, and so knows already.
 *
 * approvals/request.h has the rows of a request, and approvals/pending.h reads
 * them for commands. Beside those:
 *
 *	request-ballot/ID/UID   a signed vote, until its signature is verified
 *	request-swept           the newest change in pending/ that a rescan has seen
 */
#pragma once

#include "approvals/request.h"
#include "daemon/tools/call.h"
#include "state/hold.h"

/*
 * Takes a call that the gate holds, and finishes it with a request, or with an
 * error if it cannot be shown to a person. reason, which may be NULL, says why
 * it is held.
 */
void requests_submit(Call *call, const char *reason);

/*
 * Asks whether to go past a limit, and returns the request's id. Threads that
 * ask about one hold share one request. When it ends, budget_decided() hears of
 * it in place of any thread.
 */
char *requests_ask_limit(Desk *desk, const char *thread, Hold hold, const char *question);

/* Closes the request about a limit that no longer binds, if there is one. */
void requests_withdraw_limit(Desk *desk, Hold hold);

/*
 * Takes a thread off all its requests, without events. Those left with no thread
 * close, and so do those about the limits of the thread and of its run.
 */
void requests_withdraw_thread(Desk *desk, const char *thread);

/*
 * A button's decision. approver is a name under approvers:, or NULL for the
 * owner; via names the channel; reply may be NULL. Returns words for the one
 * who pressed it, such as "1 of 2".
 */
char *requests_decide(Desk *desk, const char *id, bool approve, const char *approver,
    const char *via, const char *reply, GError **err);

/* Approves as requests_decide() does, and commits that answer for the future. */
char *requests_remember(Desk *desk, const char *id, Remember how, const char *approver,
    const char *via, const char *reply, GError **err);

/* Sends an open request once more, at once, to one target of outbox/lane.h. */
void requests_announce_to(Desk *desk, const char *id, const char *target);

/* The control order for a decision that cannot be made by moving a file. */
void control_decide(Desk *desk, const json_t *order);
