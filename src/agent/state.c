#include "agent/state.h"

#include <glib.h>

#define TO(state) (1U << STATE_##state)

/* clang-format off */
static const struct {
	const char *name;
	unsigned next;
} states[] = {
	[STATE_NEW]              = { "new",              TO(QUEUED) },
	[STATE_QUEUED]           = { "queued",           TO(RUNNING) | TO(WAITING_EVENT) |
	                                                 TO(FAILED) | TO(CANCELLED) },
	[STATE_RUNNING]          = { "running",          TO(QUEUED) | TO(WAITING_EVENT) |
	                                                 TO(WAITING_APPROVAL) | TO(RETRY_SCHEDULED) |
	                                                 TO(COMPLETED) | TO(FAILED) | TO(CANCELLED) },
	[STATE_WAITING_EVENT]    = { "waiting_event",    TO(QUEUED) | TO(CANCELLED) },
	[STATE_WAITING_APPROVAL] = { "waiting_approval", TO(QUEUED) | TO(FAILED) | TO(CANCELLED) },
	[STATE_RETRY_SCHEDULED]  = { "retry_scheduled",  TO(QUEUED) | TO(CANCELLED) },
	[STATE_COMPLETED]        = { "completed",        TO(QUEUED) },
	[STATE_FAILED]           = { "failed",           TO(QUEUED) },
	[STATE_CANCELLED]        = { "cancelled",        TO(QUEUED) },
};
/* clang-format on */

const char *
state_name(State state)
{
	return states[state].name;
}

State
state_from_name(const char *name)
{
	for (State state = 0; state < STATE_COUNT; state++)
		if (g_strcmp0(states[state].name, name) == 0)
			return state;
	return STATE_NEW;
}

bool
state_allows(State from, State to)
{
	return states[from].next & 1U << to;
}

bool
state_is_final(State state)
{
	return state == STATE_NEW || state >= STATE_COMPLETED;
}
