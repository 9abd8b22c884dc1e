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

Executor *executor_new(void);

/* Every call must have been finished or abandoned. */
void executor_free(Executor *executor);

bool exec_has_intent(const Call *call);

/* Takes a call of tool, or of the shell. A NULL tool is one that is gone. */
void exec_run(Executor *executor, Call *call, Tool *tool);

/* As calls_cancel(), for a call that is running here or whose intent is on record. */
void exec_cancel(Executor *executor, Call *call, Tool *tool);

/* Whether this very Call was given to exec_run(), and is not finished. */
bool exec_is_running(const Executor *executor, const Call *call);
