/*
 * thread.h - what a thread's transcript adds up to.
 *
 * thread_apply() is the only way in which a Thread changes, in live work and
 * when a transcript is read back; so after a crash a run goes on from exactly
 * what was recorded. nightdesk-desk(5) describes the records.
 */
#pragma once

#include "agent/observed.h"
#include "agent/quote.h"
#include "agent/state.h"
#include "base/debt.h"
#include "base/limits.h"
#include "base/thread_settings.h"

/* What the model has before it. Until an edit, each request extends the last. */
typedef struct {
	char *prompt; /* the digest of system prompt and tools; NULL before the first */
	char *tools;  /* the digest of the tools alone */
	char *folder; /* its name in work/, if that is a timer's; else NULL */
	char *instructions;  /* the digest of the instructions that it last saw */
	json_t *turns;       /* as model.h takes them */
	json_t *owner_words; /* strings */
	json_t *seen;        /* path to digest */
	GString *context;    /* all that inputs have added to the standing context */
	json_t *urls; /* that the owner typed or approved, besides those in owner_words */
	json_t *links;      /* {url: true}: what tools with links: true have returned */
	bool tainted;       /* it has read outside content */
	bool private;       /* it has read private text */
	bool read_personal; /* it has read mail, or the output of an L0 tool without links
	                     */
	bool personal;      /* that, or it was shown what such a thread told the owner */
	json_t *
	    briefed; /* what its inputs' "briefed" add up to: see daemon/run/briefing.h */
	json_t *messages; /* the ids of the latest sent messages that it has before it */
	OwnerMessage message; /* that it is answering */
	bool broken;          /* it failed for good; the next event starts afresh */
	bool dismissed;       /* the owner wants the next run to start afresh */
	gint64 tokens;        /* in the context, as of the last reply */
	size_t unsent;        /* bytes of turns since then */
	size_t bytes;         /* of all turns */
	char *recap;    /* while it is being compacted: what to carry over verbatim */
	int compacting; /* and how many replies that has taken, plus one */
} Session;

/* One wake-up: a batch of events, then steps until it ends or waits. */
typedef struct {
	json_t *events; /* their uids */
	size_t first_turn;
	size_t task_turn;       /* the same, or that of the failed run which it resumes */
	Debt debt;              /* the greatest of its events' */
	bool answering;         /* that debt is a reply */
	bool addressed;         /* a message began it, and not just an older debt */
	bool spoke;             /* send was called */
	bool unreported;        /* it has done more work since */
	bool silenced;          /* silent was called */
	bool step_failed;       /* a call of the last reply failed */
	json_t *sends;          /* the texts of its sends */
	char *bare_text;        /* what it had closed with when it was nudged */
	bool sent;              /* the agent has written to the owner */
	bool nudged;            /* the model stopped too soon, and was asked again */
	bool ending;            /* silent or wait was called */
	int bad_replies;        /* replies in a row that were of no use */
	int failed_compactions; /* compactions in a row that still left too much */
	json_t *tools, *changed, *approvals; /* for `did` and the audit */
	Spend spent;

	/*
	 * What the limits of a run count. A grant, or the owner's word, starts them anew.
	 */
	gint64 steps;
	json_t *calls;  /* tool to count */
	json_t *recent; /* the latest calls */
	char *tripped;  /* why a call was refused */
} Progress;

typedef struct Thread {
	char *name;
	State state;
	Time active;              /* when its last run ended */
	ThreadSettings *settings; /* never NULL */
	Spend spent;              /* in its life, since the last grant */
	Session session;
	Progress run;
	Observed observed;  /* since the owner was last told */
	json_t *reply;      /* the last one, or NULL */
	json_t *unanswered; /* its calls that have no result yet */
	json_t
	    *deferred;  /* by the call's id: the request that it waits for, and a debt */
	json_t *parked; /* the uids of a failed run, which may come back from dead/ */
	size_t parked_turn; /* its task_turn */
	json_t *attempts;  /* by uid, {text, labels}: what failed runs did for an event */
	json_t *waited;    /* {text, labels}: the runs that began its waits; or NULL */
	bool forgot_waits; /* some of those runs were in an earlier session */
	gint64 self_wakes; /* runs in a row that only its own `wait` began */
	bool wants_model;  /* there are turns that the model has not answered */
} Thread;

Thread *thread_new(const char *name);
void thread_free(Thread *thread);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Thread, thread_free)

/* The thread keeps references into record. False if it makes no sense here. */
bool thread_apply(Thread *thread, json_t *record);

/*
 * All of a thread that outlives its session, for the "past" of the record that begins a
 * fresh one; NULL if this is the first, or a run is open.
 */
json_t *thread_past(const Thread *thread);

typedef enum {
	NEXT_CALL,    /* run thread_next_call() */
	NEXT_ASK,     /* ask the model */
	NEXT_NUDGE,   /* tell it closing_nudge() */
	NEXT_RESTART, /* compaction is done: start the new session */
	NEXT_END,
} Next;

Next thread_next(const Thread *thread);

/* The first call that has no result and is not deferred, or NULL. */
const json_t *thread_next_call(const Thread *thread);

/* The ids of the requests that its deferred calls wait for. */
json_t *thread_requests(const Thread *thread);

/* The call of this id, if it has no result yet. */
const json_t *thread_unanswered(const Thread *thread, const char *id);

/* The last reply's text, if the run has a reply and that has words. */
const char *thread_closing_text(const Thread *thread);

/* The tools that ran and the files that changed in this run. */
json_t *thread_did(const Thread *thread);

/* The owner's own words in this session, oldest first, as an array of strings. */
const json_t *thread_owner_words(const Thread *thread);

/* The texts that a tool has returned in this session. */
json_t *thread_results_of(const Thread *thread, const char *tool);

/* The digest that an outcome's "seen" last gave for path in this session, or NULL. */
const char *thread_seen(const Thread *thread, const char *path);
