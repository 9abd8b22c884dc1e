/*
 * internal.h - what the files of the requests part share.
 *
 *	requests.c           issues a request, reminds of it and expires it
 *	close.c              closes it, and tells the threads that wait
 *	folder_watch.c       sees what a person does under approvals/
 *	rescan.c             finds what they did while nothing was watching
 *	votes.c              counts decisions, however they were made
 *	remember.c           commits --always and --trust
 *	verify_signature.c   verifies the signed ones
 *	bind.c               binds a call to what it would act on
 *	execute.c            runs it, once it is approved
 *
 * All that changes a request is part of the caller's transaction.
 */
#pragma once

#include "approvals/form.h"
#include "daemon/approvals/binding.h"
#include "daemon/approvals/requests.h"
#include "daemon/history/history.h"
#include "gate/gate.h"
#include "sys/alarm.h"
#include "sys/spawn.h"

typedef struct Requests {
	Alarm *alarm;

	GHashTable *debouncing; /* a file's name to the time at which to check it again */
	guint debounce_source;
	GPtrArray *to_rescan; /* the names in pending/ that the rescan has yet to check */
	gint64 rescanned,
	    newest; /* change times: the latest of the last rescan, and of this one */
	guint rescan_source;

	char *ballot; /* the row key of the signed vote that is being verified */
	Child *verifier;

	GHashTable *executions; /* by id */
	guint start_source;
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
    Desk *desk, const Request *request, RequestEnd ending, const Outcome *outcome);

/* Takes a thread off the request that it knows by this id. */
bool requests_withdraw(Desk *desk, const char *thread, const char *id, GError **err);

/* folder_watch.c */

void folder_watch_start(Desk *desk);
void folder_watch_stop(Desk *desk);
bool folder_watch_busy(Desk *desk);

/* Acts on the files of this name: now if settled or cleanly moved, else debounced. */
void folder_watch_check(Desk *desk, const char *name, bool settled);

/* Whether its file is where and as the daemon left it, as far as that matters. */
bool folder_watch_is_unchanged(Desk *desk, const Request *request);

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

/* Casts a vote. Nobody waits for an answer, so a refusal becomes a notice. */
void votes_post(Desk *desk, Request *request, const Vote *vote);

/* Forgets the votes of those who are approvers no longer. */
void votes_prune(Desk *desk, Request *request);

/* Voids a request, to be issued anew: with args or, given a fault, as it was. */
void votes_amend(Desk *desk, Request *request, json_t *args, const char *fault);

/* Casts the vote of a commit. branch is NULL if it was made in the desk. */
void votes_from_git(
    Desk *desk, Request *request, const char *branch, const GitDecision *decision);

void votes_pushed(Desk *desk, const char *branch, const GitDecision *decision);

/* remember.c */

/* Commits a lasting answer, or tells the owner why it cannot. */
void remember_or_tell(Desk *desk, const Request *request, Remember how);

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

/* A request for the call, which borrows from it. */
Request requests_draft(
    const Call *call, const GateVerdict *verdict, const Binding *binding);

/* execute.c */

/* Starts on the approved and edited requests, from the next turn of the loop. */
void execute_wake(Desk *desk);

/* Stops the work on a request. A call that has started is cancelled, and closes it. */
void execute_stop(Desk *desk, const Request *request);

/* Whether an approved call of this thread is under way, and is private. */
bool execute_is_private(const Desk *desk, const char *thread);

void execution_free(void *execution);
