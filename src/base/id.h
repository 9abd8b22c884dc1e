/*
 * id.h - names that are safe in a path, a key and a shell.
 */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

#define ID_LENGTH 16

/* Unique, and sorts by time. */
char *id_new(Time now);

/* Random, in letters and digits that are hard to mistake for each other. */
char *id_random(size_t length);

/* The key of a row: prefix, then name escaped. */
char *id_key(const char *prefix, const char *name);

/* PREFIXparent/child, both escaped. With "" for child, the prefix of parent's rows. */
char *id_subkey(const char *prefix, const char *parent, const char *child);

/* Any name as one path or key component; long ones end in their digest. */
char *id_escape(const char *name);
