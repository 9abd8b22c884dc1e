/*
 * debt.h - what the owner is owed by a piece of work.
 *
 * A run owes the greatest debt of its events. Whatever makes the work go on later (a
 * wait, a request, a sub-task, a job) stores the debt, and puts it on the event that
 * wakes the thread. So an answer is delivered however many runs it takes.
 */
#pragma once

#include "base/json.h"

typedef enum {
	DEBT_NONE,     /* only `send` reaches the owner */
	DEBT_FINDING,  /* of a timer with a condition: its closing text is not dropped */
	DEBT_ROUND,    /* of a frequent timer: the same, and a mere reminder is on time */
	DEBT_REMINDER, /* of any other timer: the same, and all that it says is on time */
	DEBT_REPLY,    /* the owner waits for an answer */
	DEBT_COUNT,
} Debt;

/* These read and write the member "debt" of an object, which DEBT_NONE leaves out. */
Debt debt_from_json(const json_t *object);

/* Returns object. */
json_t *debt_add_to_json(json_t *object, Debt debt);
