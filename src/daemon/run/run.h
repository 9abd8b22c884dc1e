/*
 * run.h - a thread while it is in memory, doing what agent/ says is next.
 *
 *	run.c         the loop, and tool calls
 *	run_input.c   events in hand become input
 *	run_steer.c   the owner's message joins a run under way
 *	run_model.c   model calls: limits before, and what to do with each kind of answer
 *	run_end.c     the ways in which a run stops
 *
 * Every change is a record, applied to the Thread and appended to its transcript
 * in one transaction; so a Run holds nothing that a crash could lose.
 */
#pragma once

#include "base/message.h"
#include "daemon/run/models.h"
#include "daemon/run/scheduler.h"
#include "daemon/tools/call.h"

/* A stop that was asked for, and takes effect at the next step. */
typedef enum {
	STOP_NONE,
	STOP_SUSPEND,
	STOP_CANCEL,
} RunStop;

struct Run {
	Desk *desk;
	Thread *thread;
	char *path; /* of the transcript */
	size_t size;

	bool has_worker;
	bool for_owner;       /* the owner waits for it, so its worker is counted apart */
	int pending_releases; /* of its worker, whose transactions are not published yet
	                       */
	Time started;
	gint64 started_awake; /* by wall_clock_awake(), for the deadline */
	State woke_from;
	HoldKind was_held; /* before this run; a request about it may still be open */
	RunStop stop;
	bool spares; /* STOP_CANCEL ends this run alone: waits and later events stay */
	bool has_failures; /* its row counts failures or crashes */
	bool took_events;  /* the events in hand have become input */
	bool addressed;    /* a message of the owner's may wait for it */
	bool in_advance;   /* run_advance() is on the stack */
	ModelQuery *query;
	Call *call;
};

/*
 * A transcript that makes no sense is set aside, and the thread starts afresh. NULL if it
 * cannot be read.
 */
Run *run_load(Desk *desk, const char *thread, GError **err);
void run_free(Run *run);

void run_start(Run *run, ThreadRow *row);

/* Both stop the run at once, but a suspension lets a running tool finish. */
void run_suspend(Run *run);
void run_cancel(Run *run);

/* run_cancel() for this run, and for the owner's messages that wait behind it. */
void run_stop(Run *run);

/* The run's events go to dead/. If broken, the next ones get a new session. */
void run_fail(Run *run, const char *reason, bool broken);

/* Puts a message on its thread's record, if that is running. */
void run_note_message(Desk *desk, const Message *message);

/* Has a running thread take the events that have come, once its step is over. */
void run_take_more(Desk *desk, const char *thread);

/* An event has been queued for its running thread. The owner's message steers it. */
void run_hear(Run *run, const Event *event);

/* The rest is for the files above. */

/* Takes fields, which may be NULL. */
void run_record(Run *run, const char *type, json_t *fields);
void run_enter(Run *run, State state, const char *reason);

/* Goes on until it must wait for something. */
void run_advance(Run *run);

/* Resets the counts of failures and crashes, since the run has made progress. */
void run_recover(Run *run);

/* Gives each call that has no result one that says why. */
void run_close_calls(Run *run);

Call *run_make_call(Run *run, const json_t *wanted);

void run_take_events(Run *run);

/* Whether it has taken a message of the owner's, in place of its next step. */
bool run_steer(Run *run);

/* Makes these Events an input of the open run, under its settings. */
void run_take_steering(Run *run, GArray *events);

/* Starts a session; or if compacted, goes on with this one from no turns. */
void run_open_session(
    Run *run, bool tainted, const ThreadSettings *settings, bool compacted);

/* Goes on under the prompt that a new session would get. */
void run_renew_prompt(Run *run, bool tainted, const ThreadSettings *settings);

void run_ask(Run *run);
void run_restart(Run *run);

void run_finish(Run *run);
void run_end_cancelled(Run *run);

/* Stops with the work still in hand, until not_before or the end of the hold, if any. */
void run_stall(Run *run, State state, const char *reason, Hold hold, Time not_before);
