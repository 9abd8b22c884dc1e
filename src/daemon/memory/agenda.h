/*
 * agenda.h - what is open on the desk, as a thread is told it: requests, waits, the next
 * timers, held messages and today's topics.
 *
 * It looks at only the first few of each, so its cost does not grow with the desk.
 */
#pragma once

#include "base/labels.h"
#include "daemon/desk/desk.h"

/* A line for each; "" if nothing is open. labels are the thread's. */
char *agenda_text(Desk *desk, const char *thread, Labels labels);
