/*
 * revision.h - what a change to a file in memory amounts to.
 *
 * status, source and trust are the daemon's. Whatever the model wrote under
 * these keys, they come out as they were before, or as they are set here.
 */
#pragma once

#include "base/json.h"

/* Everything is borrowed. */
typedef struct {
	const char *path;
	const char *before; /* NULL if there is no such file */
	const char *after;  /* as the model would have it; NULL if it is to go */
	bool tainted;
	const json_t *owner_words; /* or NULL */
	const char *source;        /* the thread's name and the day */
} Revision;

typedef struct {
	char *added;         /* the lines that are new */
	char *text;          /* after, stamped; or NULL */
	bool empty;          /* it says nothing */
	const char *concern; /* a constant: why a person must approve it; or NULL */
} Ruling;

Ruling revision_judge(const Revision *revision);
void ruling_clear(Ruling *ruling);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ruling, ruling_clear)

/* text as a person's word makes it: confirmed, and without a stamp. */
char *revision_confirm(const char *text);
