/*
 * versions.h - keep each version of a private note, since git cannot.
 *
 * The copies are in place_versions(), each named by its time and digest. `forget` removes
 * them. Both calls are part of the caller's transaction.
 */
#pragma once

#include "daemon/desk/desk.h"

/* Keeps bytes that path has or had, if it is a private note and they are not the latest
 * copy. */
void versions_keep(Desk *desk, const char *path, GBytes *bytes);
/* Lets a note's earlier versions follow it to a new path. */
void versions_move(Desk *desk, const char *from, const char *to, GBytes *current);
