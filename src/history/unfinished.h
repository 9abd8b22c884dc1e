/*
 * unfinished.h - the note that a rewrite of history has begun, and not ended.
 *
 * It names the file and keeps its phrases, since a second try may have nothing left
 * to learn them from. root is the desk, and git its .git.
 */
#pragma once

#include "history/phrases.h"

bool unfinished_put(int git, const char *path, const Phrases *phrases, GError **err);
void unfinished_clear(int git);

/* The file that is being removed, or NULL. */
char *unfinished_path(int root);

/* If that is path, adds its phrases and returns true. */
bool unfinished_recall(int root, const char *path, Phrases *phrases);
