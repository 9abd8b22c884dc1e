/*
 * call.h - one use of a tool, from the model's tool call to its outcome.
 *
 *	calls_submit() --> authorize_call() --> calls_execute() --> call_finish()
 *	                        |                  ^
 *	                        +--> a request ----+  once approved, as a new Call
 *
 * After a crash, whoever submitted or executed a call does so again with the
 * same key, and calls.c sees from its record of intent what may be repeated.
 */
#pragma once

#include "agent/thread.h"
#include "approvals/request.h"
#include "base/risk.h"
#include "daemon/desk/desk.h"
#include "daemon/tools/path_lock.h"

#define FETCH_TOOL "fetch"
#define SHELL_TOOL "shell"

/* Everything is borrowed, and all but text may be left out. */
typedef struct {
	const char *text; /* for the model */
	bool error;
	bool ran;      /* the tool was started; calls.c sets it */
	bool unknown;  /* it may or may not have had its effect */
	bool external; /* text is outside content, and taints the thread */
	bool private;  /* text is private, and makes the thread so */
	bool personal; /* as in Session */
	const char
	    *request; /* the call is deferred: its outcome comes when this request ends */
	bool held;    /* it did nothing, and waits for the login that text names: see
	                 logins.h */
	double cost;  /* USD */
	json_t *media;   /* from spill_file() */
	json_t *seen;    /* {path: digest}: files as the model now knows them */
	json_t *changed; /* [path]: files that it changed */
	json_t *saw;  /* [line]: changes that the owner is shown, in the daemon's words */
	json_t *urls; /* [url]: approved with the call, and not asked about again */
	json_t *links; /* [url]: public addresses in text */
	/* What it used up of the owner's message: see agent/quote.h. */
	json_t *quoted;
	bool swapped, passed;
} Outcome;

typedef struct Call Call;

/* Runs in the transaction that ends the call, perhaps within calls_submit(). */
typedef void CallDone(const Call *call, const Outcome *outcome, void *data);

struct Call {
	Desk *desk;
	char *thread;
	char *folder; /* its name in work/; never NULL after call_new() */
	char *id;     /* the model's */
	char *key; /* for idempotency: from thread, step, tool and normalised arguments */
	char *tool;
	json_t *args;
	char *why;      /* the model's words beside the call, or NULL */
	char *owner;    /* of its changes, for history_write() */
	char *approval; /* the request that let it run, "always", or NULL */
	bool tainted, private, personal; /* the labels of the thread's session */
	ThreadSettings *settings;        /* the thread's; never NULL after call_new() */
	Debt debt;             /* the run's, for whatever goes on with its work */
	const Thread *context; /* NULL for an approved call, which outlives its run */
	CallDone *done;
	void *data;

	/* Set by the module that is working on the call: stops that work, without done.
	 */
	GDestroyNotify abandon;
	void *work;

	PathLock
	    *lock; /* on the files that it writes or relies on, or NULL; ends with it */

	bool ran; /* a built-in tool was started; copied to the outcome */
};

/* A copy of fields, with a key made from step if it has none. */
Call *call_new(const Call *fields, gint64 step);

/* Calls done, and frees the call. */
void call_finish(Call *call, const Outcome *outcome);

/* Finishes it with an error. */
void call_fail(Call *call, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Stops and frees a call, without done. Its record of intent stays, as after a crash. */
void call_abandon(Call *call);

/* What the gate needs to know of a call, beyond the policy. */
typedef struct {
	Risk risk;
	const char *concern;    /* a constant: why it must be asked about, or NULL */
	bool private;           /* its arguments are private, even if its thread is not */
	bool network;           /* the concern is only that data may leave by a network */
	char trust[TRUST_SIZE]; /* the host or tool whose trust would end it; or empty */
} Assessment;

typedef struct Builtin {
	const char *name;
	const char *description;
	const char *parameters; /* a schema, as text */
	Risk risk;
	/* Optional: refuses arguments that cannot work, before anyone is asked. */
	bool (*check)(const Call *call, GError **err);

	/* Optional: refines the assessment for these arguments. */
	void (*assess)(const Call *call, Assessment *assessment);
	/* Optional: what it would act on, to which an approval is bound; or NULL. */
	char *(*preview)(const Call *call, GError **err);
	/* Ends, now or later, in call_finish(). What it stores then happens once. */
	void (*run)(Call *call);
} Builtin;

/* The one of this name in a list that ends in NULL, or NULL. */
const Builtin *builtin_find(const Builtin *const *list, const char *name);
