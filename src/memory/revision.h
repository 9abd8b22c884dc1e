/*
 * revision.h - what a change to a file in memory amounts to.
 *
 * What a change adds is either the owner's own sentences or the model's words. The
 * model's words carry their thread's labels: from a tainted thread they are stamped,
 * and from a private one they stay out of git. Since a label covers a whole file, they
 * are set aside for another file when this one has lines without that label.
 *
 * status, source and trust are the daemon's. Whatever the model wrote under
 * these keys, they come out as they were before, or as they are set here.
 */
#pragma once

#include "base/json.h"

/* Everything is borrowed. */
typedef struct {
	const char *path;
	const char *before;       /* NULL if there is no such file */
	const char *after;        /* as the model would have it; NULL if it is to go */
	bool tainted, private;    /* the thread's labels */
	bool answering;           /* the thread has a message of the owner's in hand */
	const json_t *said;       /* the sentences that count as the owner's; or NULL */
	const json_t *swappable;  /* those that may replace a confirmed line; or NULL */
	const char *thread, *day; /* for the note's source */
} Revision;

typedef enum {
	ASIDE_NONE,
	ASIDE_STAMPED, /* the added lines belong in place_stamped_twin() */
	ASIDE_PRIVATE, /* the added lines belong in place_private_twin() */
} Aside;

typedef struct {
	char *added;         /* the lines that are new */
	char *text;          /* what the file is to hold; NULL if there is to be none */
	bool empty;          /* after says nothing */
	const char *concern; /* a constant: why a person must approve it; or NULL */
	const char *refusal; /* a constant, to follow the path: why nobody can; or NULL */
	json_t *quoted;      /* the owner's sentences, if it adds nothing else; or NULL */
	char *swapped;       /* the confirmed line that they replace; or NULL */
	bool trimmed;        /* the model's front matter around them was left out */
	bool pins;           /* it pins the note, or changes a pinned one */
	Aside aside;
	char *aside_text; /* for the other file */
} Ruling;

Ruling revision_judge(const Revision *revision);
void ruling_clear(Ruling *ruling);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ruling, ruling_clear)

/* text as a person's word makes it: confirmed, and without a stamp. */
char *revision_confirm(const char *text);
