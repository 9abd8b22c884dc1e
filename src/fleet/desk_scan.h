/*
 * desk_scan.h - find the desks that need a look, though nothing of them was heard.
 *
 * A survey looks at every desk, in the time that is left over. On a shared mount the
 * patrol also reads the board twice a second, notices desks that other machines add or
 * remove, and makes a slow round. Between surveys its cost follows the activity, not
 * the number of desks.
 */
#pragma once

#include "fleet/fleet.h"

typedef struct DeskScan DeskScan;

/* Begins with a survey. fleet must outlive it. */
DeskScan *desk_scan_new(Fleet *fleet);
void desk_scan_free(DeskScan *desk_scan);

void desk_scan_run(DeskScan *desk_scan);
