/*
 * closing.h - what becomes of the text with which the model ends a run.
 *
 *	the run answers the owner   it is the reply
 *	a timer's run (a Debt)      the model is asked once more; then it is delivered
 *	any other event             the model is asked once more; then it is dropped
 *	a sub-task, a review        it is the report, or nothing
 *
 * Calling `silent` waives it, and text that only repeats a `send` is not sent again.
 */
#pragma once

#include "agent/thread.h"

/* Notes what a call's result means for the end of the run. */
void closing_note_result(Progress *run, const json_t *call, bool ok);

/* What to tell a model that has stopped too soon; NULL if it has not, or was told. */
const char *closing_nudge(const Thread *thread);

/* The text to deliver at the end of a run, or NULL. */
const char *closing_text_owed(const Thread *thread);

/* Whether the run's next message is one that the owner asked to get at this time. */
bool closing_is_timed(const Thread *thread);
