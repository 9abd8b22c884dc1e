/*
 * timer_text.h - the text of a private timer, which stays out of git.
 *
 *	timer-text/DIGEST   {name, text, urls, watch}
 *
 * The timer's file is a stub: its schedule, the keyed digest, and TIMER_STUB for a body.
 * A person who writes another body has made the timer a plain one.
 */
#pragma once

#include "store/store.h"

#define TIMER_STUB "The text of this timer is private. 'nightdesk timers' shows it."

bool timer_is_stub(const json_t *fields);

/* Stores the text, urls and watch of fields, and makes them those of a stub. */
void timer_text_seal(Store *store, const char *name, json_t *fields);

/* A copy of fields, with a stub's own text, urls and watch; NULL if those are lost. */
json_t *timer_text_unseal(const Table *table, const json_t *fields);

/* Keeps a stub's text for as long as the timer of this name, if it has been renamed. */
void timer_text_follow(Store *store, int root, const char *name, const json_t *fields);

/* Deletes the texts that belong to a timer. */
void timer_text_forget(Store *store, const char *name);
