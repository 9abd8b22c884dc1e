/*
 * desk_scan.h - find the desks that need a look, though inotify has not reported them.
 *
 * A full scan looks at every desk, at idle priority. On a shared mount, a poll also
 * reads the cluster's lists twice a second, notices desks that other machines add or
 * remove, and looks at one more desk every few seconds. Between full scans the cost
 * follows the activity, not the number of desks.
 */
#pragma once

#include "fleet/fleet.h"

typedef struct DeskScan DeskScan;

/* Begins with a full scan. fleet must outlive it. */
DeskScan *desk_scan_new(Fleet *fleet);
void desk_scan_free(DeskScan *desk_scan);

void desk_scan_run(DeskScan *desk_scan);
