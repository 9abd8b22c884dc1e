/*
 * internal.h - what the files of the requests part share.
 *
 *	requests.c           issues a request, and keeps its time
 *	close.c    closes it, and tells the threads that wait
 *	folder_watch.c   sees what a person did under approvals/
 *	rescan.c     finds what they did unheard
 *	votes.c     counts decisions, however they were made
 *	verify_signature.c   verifies the signed ones
 *	bind.c     binds a call to what it would act on
 *	execute.c   runs it, once it is approved
 *
 * All that changes a request is part of the caller's transaction.
 */
#pragma once

#include "approvals/form.h"
#include "daemon/approvals/requests.h"
#include "daemon/history/history.h"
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

	GHashTable *executions; /* by id */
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

/* close.c */

/* Ends it and, unless it is reissued, tells whoever waits. outcome is its call's. */
void requests_close(
    Desk *desk, const Request *request, Ending ending, const Outcome *outcome);

/* Takes a thread off the request that it knows by this id. */
bool requests_withdraw(Desk *desk, const char *thread, const char *id, GError **err);

/* folder_watch.c */

void folder_watch_start(Desk *desk);
void folder_watch_stop(Desk *desk);
bool folder_watch_busy(Desk *desk);

/* Acts on the files of this name: now if they are settled or clear, else later. */
void folder_watch_look(Desk *desk, const char *name, bool settled);

/* Whether its file is where and as the daemon left it, as far as that matters. */
bool folder_watch_agree(Desk *desk, const Request *request);

/* What the owner has written in its file, wherever that is; or NULL. */
char *folder_watch_reply(Desk *desk, const Request *request);

/* Leaves this text, and no other copy, in one folder. */
void folder_watch_put(
    Desk *desk, const Request *request, Folder folder, const char *text);

/* Puts its file, as it stands, where its stage has it. */
void folder_watch_restore(Desk *desk, const Request *request);

/* rescan.c */

void folder_watch_rescan(Desk *desk);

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

/* verify_signature.c */

/*
 * Casts the vote as the signer's, once the signature proves to be on one of the
 * payloads, an array in base64. False if no approver has the key that it names.
 */
bool signed_votes_add(Desk *desk, const Request *request, const Vote *vote,
    const char *namespace, const char *signature, json_t *payloads);

bool signed_votes_pending(Desk *desk, const char *id);
void signed_votes_next(Desk *desk);

/* Writes the files by which its votes' signatures can be verified later. */
void signed_votes_keep(Desk *desk, const Request *request, const char *owner);

/* bind.c */

/* What an approval of the call would be bound to now, as in Request. */
json_t *requests_bind(const Call *call, const char *preview, GError **err);

/* A request for the call, which borrows from it. */
Request requests_draft(const Call *call, const Verdict *verdict, json_t *bound);

/* execute.c */

/* Soon starts on the requests that wait for the daemon. */
void execute_wake(Desk *desk);

/* Stops the work on a request. A call that has started is cancelled, and closes it. */
void execute_stop(Desk *desk, const Request *request);

void execution_free(void *execution);
