/*
 * loop.h - the daemon's main loop: open a desk, start its parts, run them, stop them.
 */
#pragma once

#include "base/error.h"

/* Runs the desk at path until a signal or, if once, until nothing is due. */
bool desk_run(const char *path, bool once, GTimeSpan idle, GError **err);
