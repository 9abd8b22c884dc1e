/*
 * state.h - a thread's states, and the moves between them.
 */
#pragma once

#include <stdbool.h>

typedef enum {
	STATE_NEW, /* it has no transcript yet */
	STATE_QUEUED,
	STATE_RUNNING,
	STATE_WAITING_EVENT,
	STATE_WAITING_APPROVAL,
	STATE_RETRY_SCHEDULED,
	STATE_COMPLETED,
	STATE_FAILED,
	STATE_CANCELLED,
	STATE_COUNT,
} State;

const char *state_name(State state);

/* STATE_NEW for NULL or an unknown name. */
State state_from_name(const char *name);

bool state_allows(State from, State to);

/* Whether nothing is left to do or to wait for. */
bool state_is_final(State state);
