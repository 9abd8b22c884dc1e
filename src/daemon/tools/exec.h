/*
 * exec.h - calls whose effect lies outside the store, made at most once.
 *
 *	call/KEY   {tool, thread, tries, idempotent, doubt}: the intent
 *
 * The row is durable before the program starts, and goes with the transaction
 * that holds the result. "doubt" says that a try may have had its effect. So
 * what follows a crash is what follows a timeout:
 *
 *	no doubt              try it
 *	doubt, idempotent     try it again, with the same key
 *	doubt, has a check    ask: it happened, it did not (try it), or nobody knows
 *	otherwise             tell model and owner that the outcome is unknown
 */
#pragma once

#include "daemon/tools/call.h"
#include "sys/spawn.h"
#include "tools/tool.h"

typedef struct Executor Executor;

Executor *exec_new(void);

/* Every call has been finished or abandoned by then. */
void exec_free(Executor *jobs);

bool exec_have_intent(const Call *call);

/* Takes a call of tool, or of the shell. A NULL tool is one that is gone. */
void exec_run(Executor *jobs, Call *call, Tool *tool);

/* As calls_cancel(), for a call that is running here or whose intent is on record. */
void exec_cancel(Executor *jobs, Call *call, Tool *tool);

/* Whether exec_run() has this call in hand. */
bool exec_hold(const Executor *jobs, const Call *call);
