/*
 * calls.h - the tools on offer, and running one at most once.
 */
#pragma once

#include "daemon/tools/call.h"
#include "tools/tool.h"

/* The {name, description, parameters} of each tool that these settings grant. */
json_t *calls_offer(Desk *desk, const ThreadSettings *settings);

/* The same as a prompt has it: past a budget, tools are only named. */
json_t *calls_prompt_offer(Desk *desk, const ThreadSettings *settings);

/* Changes whenever the offer would. */
guint calls_version(Desk *desk);

/* Whether the thread has the tool, and the arguments fit it. The error is for a model. */
bool calls_check(const Call *call, GError **err);

/*
 * Checks the call and hands it to the gate, unless its intent is on record: then
 * it has passed both before. Takes the call.
 */
void calls_submit(Call *call);

/* Runs a call that the gate has passed. Takes the call. */
void calls_execute(Call *call);

/*
 * Stops a call for good. It finishes, now or soon, with what is known: that it
 * never ran, what the tool's check says, or that its outcome is unknown. It
 * may be a new Call with the key of one that a crash interrupted.
 */
void calls_cancel(Call *call);

Assessment calls_assess(const Call *call);

/* A reference to the call's tool; NULL if it is gone, or is built in and runs no program.
 */
Tool *calls_tool(const Call *call);

/* The real paths outside work/ that the agent can write, itself or through a tool. */
GStrv calls_writable_paths(Desk *desk);

/* text is NULL if the tool has no preview; error is set if it has one that failed. */
typedef void Previewed(Call *call, const char *text, const char *error, void *data);

/* Runs the tool's preview, and hands the call back, possibly at once. */
void calls_preview(Call *call, Previewed *previewed, void *data);
