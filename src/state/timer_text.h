/*
 * timer_text.h - the text and schedule of a private timer, which stay out of git.
 *
 *	timer-text/DIGEST   {name, text, urls, watch, schedule}
 *
 * The timer's file is a stub: the keyed digest, and TIMER_STUB for a body. A person may
 * write another schedule there; one who writes another body has made it a plain timer.
 */
#pragma once

#include "store/store.h"
#include "timers/timer.h"

#define TIMER_STUB "The text of this timer is private. 'nightdesk timers' shows it."

bool timer_is_stub(const json_t *fields);

/* Stores the text, urls, watch and schedule of fields, and makes them those of a stub. */
void timer_text_seal(Store *store, const char *name, json_t *fields);

/* As timer_parse(), but a file that has a digest and no schedule gets the stored one.
 * table may be NULL. */
Timer *timer_text_parse(const Table *table, GBytes *bytes, const char *path, Zones *zones,
    Time now, GError **err);

/* A copy of fields, with a stub's own text, urls and watch; NULL if those are lost. */
json_t *timer_text_unseal(const Table *table, const json_t *fields);

/* Keeps a stub's text for as long as the timer of this name, if it has been renamed. */
void timer_text_follow(Store *store, int root, const char *name, const json_t *fields);

/* Deletes the texts that belong to a timer. */
void timer_text_forget(Store *store, const char *name);
