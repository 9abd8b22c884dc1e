/*
 * briefing.h - what a thread is told beside its events.
 *
 * The prompt is frozen, so whatever the model should know and has not been told goes
 * in an input's "context". The input's "briefed" says what that covered:
 *
 *	now        the time
 *	memory     the latest change to a note, as NoteIndex has it
 *	agenda     the digest of what was open
 *	labels     the sentence about the thread's labels
 *	messages   the ids of sent messages that were shown whole
 */
#pragma once

#include "daemon/run/run.h"

/* Completes the members of an input for these events. It may add to the input's labels.
 */
void briefing_add(Run *run, json_t *input, const Event *events, size_t count);

/* Before a model call: records a briefing of its own, if the run has been away. */
void briefing_on_resume(Run *run);
