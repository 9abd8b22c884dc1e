/*
 * request.h - the daemon's record of a request, which is the truth about it.
 *
 *	open --votes--> approved --checks--> started --outcome--> (closed)
 *	  +--an edit--> edited --> (closed, and a new request is open)
 *
 *	request/ID                 the record, until it closes
 *	request-due/TIME/ID        its reminder or, after that, its expiry
 *	request-like/DIGEST        the open request that an identical one would join
 *	request-of/THREAD/FIRST    the request that a thread knows by the id FIRST
 *	request-open/TIME/ID       its expiry, while it waits for a person
 *	request-work/TIME/ID       it waits for the daemon, no longer for a person
 *
 * All but the first are indexes, made from the record.
 */
#pragma once

#include "base/clock.h"
#include "base/debt.h"
#include "base/thread_settings.h"
#include "store/table.h"

#define APPROVALS_DIR "approvals"
#define REQUEST_ID_LENGTH 6
#define TRUST_SIZE 272 /* a host and its port */

/* These numbers are on disk: never change or reuse one. */
typedef enum {
	REQUEST_CALL = 0,
	REQUEST_QUESTION = 1,
	REQUEST_LIMIT = 2,
} RequestKind;

/* These numbers are on disk: never change or reuse one. */
typedef enum {
	STAGE_OPEN = 0,
	STAGE_EDITED = 1,
	STAGE_APPROVED = 2,
	STAGE_STARTED = 3,
} Stage;

typedef enum {
	FOLDER_PENDING,
	FOLDER_APPROVED,
	FOLDER_REJECTED,
	FOLDER_CLOSED,
} Folder;

/* A thread that waits for a request. Everything is borrowed. */
typedef struct {
	const char *thread;
	const char *request; /* the id that the thread was told; it outlives a reissue */
	const char *call;    /* the model's id for its call */
	const char *key;     /* the call's idempotency key */
	const char *folder;  /* the name of the call's, in work/ */
	bool tainted, private, personal; /* as in Session */
	Debt debt;
	ThreadSettings settings;
} Waiter;

Waiter waiter_from_json(const json_t *json);
json_t *waiter_to_json(const Waiter *waiter);

/* One person's decision. Everything is borrowed, and all but via may be left out. */
typedef struct {
	bool against;
	bool pushed; /* it came by git push, so whoever can push may have cast it */
	const char *approver; /* a name under approvers:; else it is the owner's vote */
	const char *name;     /* to record, if the voter goes by another */
	const char *via;
	const char *reply;
	json_t *proof; /* {namespace, key, signature, payload} */

	/* Set when it is counted. */
	const char *person; /* as approvers_person() gives it */
	Time at;
} Vote;

Vote vote_from_json(const json_t *json);
json_t *vote_to_json(const Vote *vote);

/* Everything is borrowed: from row if it was loaded, else from whoever set it. */
typedef struct {
	const char *id;
	const char *nonce; /* so that no signature fits any other request, on any desk */
	RequestKind kind;
	Stage stage;
	const char *thread; /* that asked first */
	const char *tool;   /* "ask" for a question; for a limit, its name */
	const char *why;    /* the model's words beside the call, or the question */
	const char *reason; /* the daemon's, for holding it */
	const char *risk;
	int needs; /* people */
	bool tainted;
	bool private; /* its words stay out of git */
	json_t *args;
	json_t *bound; /* {tool: digest, preview, files: {path: digest}, written} */
	bool
	    exclusive; /* no other thread may join it, since its call is not idempotent */
	const char *change; /* how it differs from the request that it replaces */
	bool edited;        /* a person chose its arguments */
	Time created, reminds, expires;
	const char *text;   /* its file, as issued; a stub if it is private */
	const char *whole;  /* of a private one: what its file would be if it were not */
	bool offers_always; /* only taint holds it, so its readers are told of --always */
	char trust[TRUST_SIZE]; /* the host or tool that --trust would trust; or empty */
	json_t *waiters;        /* of Waiter; see request_waiter() */
	json_t *votes;          /* of Vote; see request_vote() */
	json_t *edit;           /* {args, approve, reply, fault}, once edited */
	json_t *runner;         /* the waiter in whose name it was started */

	bool preapproved; /* of a draft: the owner approves it at once, unprompted */
	json_t *texts;    /* {path: text} of the small files that it names */
	json_t *row;
} Request;

/* The key of its record, and the owner of its files for history_write(). */
char *request_key(const char *id);

/* NULL if no such request is in hand. */
Request *request_load(const Table *table, const char *id);
void request_free(Request *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Request, request_free)

/* {key: value} for its record and its indexes. */
json_t *request_rows(const Request *request);

/* The key under which an identical request is found. */
char *request_like_key(const Request *request);

/* "request-of/THREAD/". */
char *request_thread_prefix(const char *thread);

/* These borrow from the request. Past the last one, every member is zero. */
Waiter request_waiter(const Request *request, size_t index);
Vote request_vote(const Request *request, size_t index);

/* The index of a thread among its waiters, or -1. */
int request_find_waiter(const Request *request, const char *thread);

/* The ways in which an approval can outlast its call. */
typedef enum {
	REMEMBER_ALWAYS,
	REMEMBER_TRUST,
} Remember;

bool request_can_remember(const Request *request, Remember how, GError **err);

bool request_has_vote(const Request *request, const char *person);

/* The names of those who have voted. */
json_t *request_voters(const Request *request);

/* The call or the question, on one line. */
char *request_summary(const Request *request);

const char *folder_path(Folder folder);
char *request_path(const char *id, Folder folder);

/* An id from what a person types for one: in any letter case, or its file's path. */
char *request_id_from(const char *typed);
