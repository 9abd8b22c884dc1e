/*
 * marker.h - the file that says that a rewrite of history has begun, and not ended.
 *
 * It names the path and keeps its phrases, since a second try may have nothing left
 * to learn them from. root is the desk, and git its .git.
 */
#pragma once

#include "forget/match.h"

bool rewrite_marker_put(int git, const char *path, const Matcher *matcher, GError **err);

/* First makes all that git has deleted durably gone, since git does not. */
bool rewrite_marker_clear(int git, GError **err);

/* The file that is being removed, or NULL. */
char *rewrite_marker_path(int root);

/* If that is path, adds its phrases and returns true. */
bool rewrite_marker_recall(int root, const char *path, Matcher *matcher);
