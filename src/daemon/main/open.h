/*
 * open.h - take a desk's lease and start its parts; and the reverse.
 */
#pragma once

#include "daemon/desk/desk.h"

/*
 * The caller sets the desk's path, clock, phase and idle. If reopening, it waits for
 * a lease that another daemon holds.
 */
bool desk_open(Desk *desk, bool reopening, GError **err);

/* Follows desk_open() even if that failed. Frees path and clock too, but not error. */
void desk_close(Desk *desk);
