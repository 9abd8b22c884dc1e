/*
 * crashes.h - take up the threads that a crash left running, and find one that causes it.
 */
#pragma once

#include "daemon/desk/desk.h"
#include "state/thread_row.h"

/* Marks them as queued, and counts the crash against each. Call it once, at the start. */
void crashes_recover(Desk *desk);

/* Whether the thread has been in so many crashes that it must run alone. */
bool crashes_suspect(const ThreadRow *row);
