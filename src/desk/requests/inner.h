/*
 * inner.h - what the files of the requests part share.
 *
 *	requests.c           issues a request, and keeps its time
 *	ending.c    closes it, and tells the threads that wait
 *	folders.c   sees what a person did under approvals/
 *	sweep.c     finds what they did unheard
 *	votes.c     counts decisions, however they were made
 *	ballots.c   verifies the signed ones
 *	calls.c     binds a call to what it would act on
 *	errands.c   runs it, once it is approved
 *
 * All that changes a request is part of the caller's transaction.
 */
#pragma once

#include "approvals/form.h"
#include "desk/audit/audit.h"
#include "desk/requests/requests.h"
#include "gate/gate.h"
#include "sys/alarm.h"
#include "sys/spawn.h"

typedef struct Requests {
	Alarm *alarm;

	GHashTable *unsettled; /* a file's name to when it may be believed */
	guint settler;
	GPtrArray *unswept; /* names */
	gint64 swept, newest;
	guint sweeper;

	char *ballot; /* the key of the one being verified */
	Child *verifier;

	GHashTable *errands; /* by id */
	guint starter;
} Requests;

/* requests.c */

void requests_save(Desk *desk, const Request *request);

/* Changes the rows of the request with this id to those of request, or to none. */
void requests_replace(Desk *desk, const char *id, const Request *request);

/* Issues a draft, or adds its waiters to an identical request. Returns the id. */
char *requests_issue(Desk *desk, const Request *draft, const char *reply);

/* Issues a draft for a call, and finishes the call with it. */
void requests_defer(Call *call, Request *draft);

/* Commits what was written for a request. decision and outcome may be NULL. */
void requests_commit(Desk *desk, const Request *request, const char *verb,
    const char *decision, const Outcome *outcome);

/* ending.c */

/* Ends it and, unless it is reissued, tells whoever waits. outcome is its call's. */
void requests_close(
    Desk *desk, const Request *request, Ending ending, const Outcome *outcome);

/* Takes a thread off the request that it knows by this id. */
bool requests_withdraw(Desk *desk, const char *thread, const char *id, GError **err);

/* folders.c */

void folders_start(Desk *desk);
void folders_stop(Desk *desk);
bool folders_busy(Desk *desk);

/* Acts on the files of this name: now if they are settled or clear, else later. */
void folders_look(Desk *desk, const char *name, bool settled);

/* Whether its file is where and as the daemon left it, as far as that matters. */
bool folders_agree(Desk *desk, const Request *request);

/* What the owner has written in its file, wherever that is; or NULL. */
char *folders_reply(Desk *desk, const Request *request);

/* Leaves this text, and no other copy, in one folder. */
void folders_put(Desk *desk, const Request *request, Folder folder, const char *text);

/* Puts its file, as it stands, where its stage has it. */
void folders_restore(Desk *desk, const Request *request);

/* sweep.c */

void folders_sweep(Desk *desk);

/* votes.c */

/* Everything is borrowed, and all but via may be left out. */
typedef struct {
	bool against;
	bool pushed;          /* so any approver who can push may have cast it */
	const char *approver; /* a name under approvers:; else it is the owner's vote */
	const char *name;     /* to record, if the voter goes by another */
	const char *via;
	const char *reply;
	json_t *proof; /* {namespace, key, signature, payload} */
} Vote;

/* For a voter who is not there to be answered: a vote that does not count is a notice. */
void votes_post(Desk *desk, Request *request, const Vote *vote);

/* Forgets the votes of those who are approvers no longer. */
void votes_prune(Desk *desk, Request *request);

/* Voids a request, to be issued anew: with args or, given a fault, as it was. */
void votes_amend(Desk *desk, Request *request, json_t *args, const char *fault);

/* Casts the vote of a commit. branch is NULL if it was made in the desk. */
void votes_from_git(
    Desk *desk, Request *request, const char *branch, const GitDecision *decision);

void votes_pushed(Desk *desk, const char *branch, const GitDecision *decision);

/* ballots.c */

/*
 * Casts the vote as the signer's, once the signature proves to be on one of the
 * payloads, an array in base64. False if no approver has the key that it names.
 */
bool ballots_add(Desk *desk, const Request *request, const Vote *vote,
    const char *namespace, const char *signature, json_t *payloads);

bool ballots_pending(Desk *desk, const char *id);
void ballots_next(Desk *desk);

/* Writes the files by which its votes' signatures can be verified later. */
void ballots_keep(Desk *desk, const Request *request, const char *owner);

/* calls.c */

/* What an approval of the call would be bound to now, as in Request. */
json_t *requests_bind(const Call *call, const char *preview, GError **err);

/* A request for the call, which borrows from it. */
Request requests_draft(const Call *call, const Verdict *verdict, json_t *bound);

/* errands.c */

/* Soon starts on the requests that wait for the daemon. */
void errands_wake(Desk *desk);

/* Stops the work on a request. A call that has started is cancelled, and closes it. */
void errands_stop(Desk *desk, const Request *request);

void errand_free(void *errand);
