/*
 * verbs.h - carry out a verb of base/verb.h, without the model.
 */
#pragma once

#include "base/verb.h"
#include "daemon/desk/desk.h"

/* Part of the caller's transaction. Returns the answer for the owner. */
char *verbs_run(Desk *desk, Verb verb, const char *thread);

/*
 * The control order {"command": "verb", "text": "/stop", "thread": NAME}, for a command
 * that prints verb_answer() itself.
 */
void control_verb(Desk *desk, const json_t *order);
