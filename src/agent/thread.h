/*
 * thread.h - what a thread's transcript adds up to.
 */
#pragma once

#include "base/json.h"

typedef struct Thread Thread;

/* The owner's own words in this session, oldest first, as an array of strings. */
const json_t *thread_owner_words(const Thread *thread);

/* The texts that a tool has returned in this session. */
json_t *thread_results_of(const Thread *thread, const char *tool);

/* The digest that an outcome's "seen" last gave for path in this session, or NULL. */
const char *thread_seen(const Thread *thread, const char *path);
