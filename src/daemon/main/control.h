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

/* Pauses the thread or timer that the order names; else the desk. */
Control control_pause;

/* The first order of a desk that comes out of a backup. */
Control control_restored;
