/*
 * names.h - the file names that a call's arguments may hold.
 *
 * A name is a whole string, or a word of one. In a command line it is also what a
 * shell would make of quotes, ~ and the variables that lead to the desk. This errs
 * towards too many, and cannot find a name that a program computes.
 */
#pragma once

#include "base/json.h"

typedef struct {
	char *text;
	bool word; /* it is only a part of its string */
} Name;

/* The distinct Names. With work, strings are command lines, and start there. */
GArray *names_find(const json_t *args, const char *work);
