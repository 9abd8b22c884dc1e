/*
 * versions.h - keep what the agent replaces in a private note, since git cannot.
 *
 * The copies are in place_versions(), each named by its time. `forget` removes them.
 * Both calls are part of the caller's transaction.
 */
#pragma once

#include "daemon/desk/desk.h"

/* Keeps the bytes that path is about to lose, if it is a private note. */
void versions_keep(Desk *desk, const char *path, GBytes *bytes);
/* Lets a note's earlier versions follow it to a new path. */
void versions_move(Desk *desk, const char *from, const char *to);
