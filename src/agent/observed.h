/*
 * observed.h - what the daemon saw a thread's calls do, for the owner.
 *
 * A model can say "Paid, and saved" when neither is true. So each of its messages
 * carries a few lines in the daemon's words: what failed, what is in doubt, and
 * what changed that will steer the agent later.
 */
#pragma once

#include "base/json.h"

typedef struct {
	json_t *changes; /* lines */
	json_t *calls;   /* by tool: how many calls there were, and how they ended */
} Observed;

void observed_init(Observed *observed);
void observed_clear(Observed *observed);

/* Takes note of a "result" or "decision" record. */
void observed_add(Observed *observed, const json_t *record);

/* Takes only a record's "saw". That of an input is what sub-tasks were seen to do. */
void observed_add_lines(Observed *observed, const json_t *record);

/* Forgets the calls and, if the owner has been told of them, the changes. */
void observed_reset(Observed *observed, bool told);

/* A few short lines, the failures first; NULL if there is nothing to tell. */
json_t *observed_lines(const Observed *observed);
