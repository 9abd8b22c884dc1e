/*
 * control.h - orders that commands leave in spool/control/.
 *
 * An order is a JSON object whose "command" names a handler. Its file goes in
 * the same transaction as what the handler does, so it is obeyed exactly once.
 */
#pragma once

#include "base/file.h"
#include "daemon/desk/desk.h"

#define LARGEST_ORDER (16 * MIB)

/* The command has checked what it could; a handler reports the rest by a notice. */
typedef void Control(Desk *desk, const json_t *order);

Control control_cancel, control_new, control_pause, control_resume, control_retry,
    control_run_timer;

/* Closes the desk, and opens it again once a command is done with it. */
Control control_step_aside;

/* The first order of a desk that comes out of a backup. */
Control control_restored;
