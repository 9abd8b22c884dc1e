/*
 * fact.h - what a note in memory says about itself.
 *
 * These files are people's own, so they are read with front.h: nothing fails, and
 * a mistake in one key hides no other, above all not the stamp (FACT_STAMP).
 */
#pragma once

#include "base/clock.h"

#define FACT_STAMP "trust: external\n"

typedef struct {
	char *description;    /* one plain line; without that key, the body's first */
	char *confidence;     /* as written ("low", "0.8"), or NULL */
	char *subject, *type; /* what it is about, and what kind of note it is; or NULL */
	bool pinned;          /* it asks to be in every run */
	bool inferred;        /* else it is confirmed, as all that a person wrote is */
	bool stamped;         /* it may hold outside content, and reading it taints */
	bool closed;          /* as a task, it is done or dropped */
	Time valid_from;      /* 0 if not given, or no date */
	Time expires;         /* a day without an hour lasts to its end */
	char *fault; /* what could not be read, for the owner; it quotes nothing */
} Fact;

/* Dates without an offset are zone's (NULL is UTC). Safe on any thread. */
Fact fact_read(const char *text, GTimeZone *zone);
/* The same, of any bytes. What is not text could hide a stamp, and counts as stamped. */
Fact fact_read_file(GBytes *bytes, GTimeZone *zone);

void fact_clear(Fact *fact);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fact, fact_clear)

/* Whether it has become valid, and has not expired. */
bool fact_holds(const Fact *fact, Time now);

bool fact_is_stamped(const char *text);
