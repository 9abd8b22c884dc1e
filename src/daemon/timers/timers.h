/*
 * timers.h - put an event in its thread when a timer is due.
 *
 * reload.c keeps the store in step with timers/, fire.c acts on one timer's
 * slots, and this part decides when each of them has its turn. Work is done in
 * short batches, and one alarm is set for whatever comes next.
 *
 * Whether the owner paused a timer by command is kept by state/pause.h.
 * While the whole desk is paused, slots wait as they do while it is down.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "timers/zones.h"

/* Takes in a timer's file that this transaction writes or removes. */
void timers_reread(Desk *desk, const char *name);

/* Fires a timer once, apart from its schedule. Its when: still decides. */
void timers_run_now(Desk *desk, const char *name);

/* Valid until the config changes. */
Zones *timers_zones(Desk *desk);
