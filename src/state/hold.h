/*
 * hold.h - a limit that has been reached, or a fault, under which threads wait.
 *
 *	limit/HOLD   the day on which the owner was asked to raise this daily limit
 *
 * On disk, in thread rows and requests too, a hold is text: "day", "timer/NAME",
 * "thread/NAME", "run/NAME", "lockout", "transcript" or "login".
 */
#pragma once

#include "store/store.h"

typedef enum {
	HOLD_NONE,
	HOLD_DAY,        /* the desk's daily budget */
	HOLD_TIMER,      /* the daily budget of one timer, webhook or source */
	HOLD_THREAD,     /* what one thread may spend in its life */
	HOLD_RUN,        /* the steps, calls or time of one thread's run */
	HOLD_LOCKOUT,    /* the model's key or account was refused */
	HOLD_TRANSCRIPT, /* the thread's transcript cannot be read */
	HOLD_LOGIN,      /* a login that its next call needs has lapsed */
} HoldKind;

typedef struct {
	HoldKind kind;
	const char *name; /* of the timer or thread, else NULL; borrowed */
} Hold;

#define NO_HOLD ((Hold){ HOLD_NONE, NULL })

/* NULL for HOLD_NONE. */
char *hold_to_text(Hold hold);

/* The name points into text. NULL, or text of no known kind, gives HOLD_NONE. */
Hold hold_from_text(const char *text);

bool hold_equal(Hold a, Hold b);

/* Whether the owner was asked about the limit on this day (%F); with NULL, on any. */
bool hold_was_asked(const Table *table, Hold hold, const char *day);

/* A day of NULL deletes the row. */
void hold_set_asked(Store *store, Hold hold, const char *day);

/* Lets the owner be asked again today, about every limit. */
void hold_reset_asked(Store *store);
