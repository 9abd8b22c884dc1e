/*
 * patrol.h - find the desks that need a look, though nothing of them was heard.
 *
 * A survey looks at every desk, in the time that is left over. On a shared mount the
 * patrol also reads the board twice a second, notices desks that other machines add or
 * remove, and makes a slow round. Between surveys its cost follows the activity, not
 * the number of desks.
 */
#pragma once

#include "fleet/fleet.h"

typedef struct Patrol Patrol;

/* Begins with a survey. fleet must outlive it. */
Patrol *patrol_new(Fleet *fleet);
void patrol_free(Patrol *patrol);

void patrol_survey(Patrol *patrol);
