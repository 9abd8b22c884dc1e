/*
 * review.h - what a reviewing model is shown, and what its answer means.
 *
 * It sees the owner's words and the call: nothing that the agent read or said,
 * so that whatever talked the agent into the call cannot talk to the reviewer.
 */
#pragma once

#include "gate/policy.h"

extern const char review_system[];

/* The one turn that the reviewer answers. owner_words is an array of strings. */
json_t *review_turns(const json_t *owner_words, const char *tool, const json_t *args);

/* Allow or deny if the answer is clear, else ask. *reason is the caller's. */
Action review_read(const char *answer, char **reason);
