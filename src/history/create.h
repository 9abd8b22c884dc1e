/*
 * create.h - give a new desk its history.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

/*
 * Makes the desk at path a git repository, with a .gitignore and a commit of its
 * files. What it already has of these is left as it is.
 */
bool history_create(const char *path, GError **err);
