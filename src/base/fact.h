/*
 * fact.h - what a note in memory says about itself.
 *
 * These files are people's own, so nothing here fails and nothing is laid out
 * anew. Each key is read from its own lines: a slip in one hides no other, and
 * above all no stamp. A text is a whole file, decoded or as it lies on disk.
 *
 * Returned strings are the caller's.
 */
#pragma once

#include "base/clock.h"

#define FACT_STAMP "trust: external\n"

typedef struct {
	char *description; /* one plain line; without that key, the body's first */
	char *confidence;  /* as written ("low", "0.8"), or NULL */
	bool inferred;     /* else it is confirmed, as all that a person wrote is */
	bool stamped;      /* it may hold outside content, and reading it taints */
	bool closed;       /* as a task, it is done or dropped */
	Time valid_from;   /* 0 if not given, or no date */
	Time expires;      /* a day without an hour lasts to its end */
	char *fault;       /* what could not be read, for the owner; it quotes nothing */
} Fact;

/* Dates without an offset are zone's. Safe on any thread. */
Fact fact_read(const char *text, GTimeZone *zone);
/* The same, of any bytes. What is not text could hide a stamp, and counts as stamped. */
Fact fact_read_file(GBytes *bytes, GTimeZone *zone);

void fact_clear(Fact *fact);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Fact, fact_clear)

/* Whether it has become valid, and has not expired. */
bool fact_holds(const Fact *fact, Time now);

bool fact_is_stamped(const char *text);

/* What follows the front matter, within text. */
const char *fact_body(const char *text);

/* The front matter's lines for key, in any of its spellings; "" if there are none. */
char *fact_lines(const char *text, const char *key);

/* text with lines, which may be "", in place of those for key. No other byte changes. */
char *fact_with_lines(const char *text, const char *key, const char *lines);

/* addition, with the line ends that text has. */
char *fact_match_line_ends(const char *text, const char *addition);

/* Steps through a text as text_decode() would divide it. */
const char *fact_skip_bom(const char *text);
const char *fact_next_line(const char *line);
