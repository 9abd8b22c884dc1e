/*
 * verb_answer.h - what the owner is told in answer to a verb, in a chat, on the page and
 * at a terminal.
 *
 * It only reads. For /stop and /new it is asked before they take effect; see
 * daemon/sources/verbs.h for that.
 */
#pragma once

#include "base/config.h"
#include "base/verb.h"
#include "store/table.h"

typedef struct {
	int root;
	const Table *table;
	const Config *config;
	Time now;
	const char *thread;
} VerbScope;

/* A few short lines of literal text, without a final line end. */
char *verb_answer(Verb verb, const VerbScope *scope);

/* What /stop ends. A long job must not be lost to the stop of some other run. */
typedef enum {
	STOP_TARGET_NONE,
	STOP_TARGET_RUN,
	STOP_TARGET_BACKGROUND, /* with no run under way: the thread's jobs and sub-tasks
	                         */
} StopTarget;

StopTarget stop_target(const Table *table, const char *thread);
