/*
 * plan.h - decide what becomes of each of a timer's slots.
 *
 * A cursor divides the slots into those that are accounted for and those that
 * are not. A plan moves it, and gives every slot that it passes one fate.
 * Whoever stores the cursor, the plan's records and the event in one transaction
 * fires each slot at most once and loses none, whatever the clock does.
 */
#pragma once

#include "timers/schedule.h"

/* A slot is late, and needs catch_up, once it is this old. */
#define PLAN_GRACE (5 * G_TIME_SPAN_MINUTE)

/* A clock that goes back by more than this was wrong before; see cursor_rewind(). */
#define PLAN_CORRECTION (7 * G_TIME_SPAN_DAY)

typedef enum {
	FATE_NONE,
	FATE_FIRED, /* its thread has not ended yet; then it has one of the next three */
	FATE_RAN,
	FATE_FAILED,
	FATE_CANCELLED,
	FATE_CAUGHT_UP, /* a later firing stands for it */
	FATE_MISSED,
	FATE_PAUSED,
	FATE_BROKEN,
	FATE_REMOVED,
	FATE_RESCHEDULED,
	FATE_PAST,
	FATE_OVERLAP,
	FATE_POSTPONED,
	FATE_NOTHING_NEW,
	FATE_UNMET,
	FATE_WHEN_FAILED,
	FATE_REPEAT,
	FATE_UNCHANGED,
	FATE_UNREACHABLE,
	FATES,
} Fate;

/* A word for it that may be stored. */
const char *fate_name(Fate fate);
Fate fate_from_name(const char *name);

/* "running", "ran", "failed" or "skipped"; and why, or NULL. */
const char *fate_outcome(Fate fate);
const char *fate_reason(Fate fate);

/* Slots in a row that have one fate. There are none if count is 0. */
typedef struct {
	Fate fate;
	Time first, last;
	gint64 count;
} Slots;

typedef struct {
	Schedule schedule;
	Time done;  /* the slots up to here are accounted for */
	Time ahead; /* where done was before a rewind, or 0 */
	Fate hold;  /* if set, the timer is off, and this is the fate of its slots */
} Cursor;

typedef struct {
	bool catch_up;
	Fate obstacle; /* what would keep a slot from firing now, if anything */
} Circumstances;

typedef struct {
	Slots passed; /* those that came and went */
	Slots latest; /* the one that is due now */
} Plan;

/* The first slot that is not accounted for, or 0. */
Time cursor_next(const Cursor *cursor);

/* Accounts for the slots up to now. */
Plan plan_due(Cursor *cursor, const Circumstances *circumstances, Time now);

/* Turns the timer off or, with FATE_NONE, on. Returns the slots of a hold that ends. */
Slots plan_hold(Cursor *cursor, Fate hold, Time now);

/*
 * Follows an edit, and passes the slots that an old schedule had left. A new one
 * counts from now; but a single time is owed if it lay ahead when it was written.
 */
Plan plan_reschedule(Cursor *cursor, const Schedule *schedule, Time written, Time now);

/*
 * After a clock step back a timer waits until the clock has caught up, so that
 * no slot fires twice. But a clock that once read 2099 must not silence it for
 * good: past PLAN_CORRECTION it counts from now. Returns whether it does.
 */
bool cursor_rewind(Cursor *cursor, Time now);
