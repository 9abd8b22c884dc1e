/*
 * runaway.h - tell when a run has gone on for too long, or in circles.
 *
 * Reasons are words for the owner, and the caller's.
 */
#pragma once

#include "agent/thread.h"

/* Counts a call that was made. */
void runaway_count(Progress *run, const json_t *call);

/* Why this call may not be made, or NULL. */
char *runaway_call(const Progress *run, const json_t *call, const Limits *limits);

/* Why the model may not be asked again after running for elapsed, or NULL. */
char *runaway_step(const Progress *run, GTimeSpan elapsed, const Limits *limits);
