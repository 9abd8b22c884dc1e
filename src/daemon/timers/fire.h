/*
 * fire.h - act on the slots of a timer that is due.
 *
 * The event, the slots' records and the timer's cursor change in the caller's
 * transaction, together or not at all: that is why a slot fires exactly once.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "state/timer_row.h"

/* What came of a timer's when: and watch:. */
typedef struct {
	Time asked;
	Fate obstacle;      /* FATE_NONE if they let it fire */
	const char *output; /* or NULL */
	int status;
	const char *errors; /* the end of its stderr, or why a source was not read */
	json_t *links;      /* in output, or NULL */
	bool private;       /* output may quote private notes */
} WhenResult;

/*
 * Without a verdict, a slot that needs one is left as it is, in QUEUE_CHECK. Returns
 * whether an event was accepted.
 */
bool timer_fire(Desk *desk, TimerRow *timer_row, const WhenResult *when);
