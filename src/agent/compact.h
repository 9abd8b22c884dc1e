/*
 * compact.h - go on in a new session when the context is nearly full.
 *
 * The model gets a few steps to save to memory and to sum up. Nothing hangs on
 * how well it does that: the new session has the instructions in its prompt, and
 * the work in hand as a recap that we write. It starts from plain text, between
 * steps, so no call is parted from its result and no reasoning is replayed.
 */
#pragma once

#include "agent/thread.h"

bool compact_is_due(const Thread *thread, gint64 window);

/*
 * How many bytes of the past to carry over. overflow: the API said that it does not fit.
 */
size_t compact_budget(const Thread *thread, gint64 window, bool overflow);

/* The turns from first on as plain text, cut to about budget bytes. */
char *compact_recap(const json_t *turns, size_t first, size_t budget);

/* The input that asks for the summary. past, if any, stands in for turns that did not
 * fit. */
char *compact_request(const char *past);

/* The input that the new session starts with; the heading ends its context. */
#define COMPACT_HEADING                                                                  \
	"[nightdesk] Your context was cleared. The work in hand, to go on with:\n"
char *compact_handover(const Thread *thread);

/* Whether a tool may be used meanwhile. */
bool compact_allows(const char *tool);
