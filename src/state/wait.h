/*
 * wait.h - one thing that a thread waits for: a time, a key, or whichever comes first.
 *
 * A thread's waits are an array in its row. They outlast runs for other events.
 */
#pragma once

#include "base/clock.h"
#include "base/debt.h"

/* Everything is borrowed. A wait has a key, a time or both. */
typedef struct {
	const char *key;
	Time until;
	Debt debt;
	const char
	    *outage;  /* if the daemon set it: the source that is to be tried again */
	bool tainted; /* the labels of the session that chose the key */
	bool private;
} Wait;

/* Past the last one, every member is zero. */
Wait waits_get(const json_t *waits, size_t index);

/* The index of the wait for the same outage or key or, with neither, time; or -1. */
int waits_find(const json_t *waits, const Wait *like);

/* Adds a wait, in place of one like it, whose debt it takes over. */
void waits_put(json_t *waits, Wait wait);

/* The index of the wait that is due first; -1 if none has a time. */
int waits_first_due(const json_t *waits);
