/*
 * watched.h - what was last seen at each URL of a timer's watch:.
 *
 *	timer-watch/NAME/ID    {url, etag, modified, body, feed, absent, failed}
 *	timer-watch-new/NAME   {name}: it may have URLs that were never looked at
 *	spool/watched/ID       the snapshot of timers/changes.h
 *
 * ID is a digest of the timer's name and the URL. Writes are part of the caller's
 * transaction.
 */
#pragma once

#include "daemon/desk/desk.h"

/* A URL's row and its snapshot; NULL if there is none. */
json_t *watched_get(Desk *desk, const char *name, const char *url);
char *watched_snapshot(Desk *desk, const char *name, const char *url);

/* A snapshot of NULL leaves the old one. */
void watched_put(
    Desk *desk, const char *name, const char *url, json_t *row, const char *snapshot);

/* Names the trouble with a URL, for messages_notice(). */
char *watched_cause(const char *name, const char *url);

/* Forgets all of a timer's URLs but these, and asks for a first look at any new one. */
void watched_keep_only(Desk *desk, const char *name, const json_t *urls);

/* The first Rows, each {name}, of the timers that wait for that; and its end. */
GPtrArray *watched_new_timers(Desk *desk, size_t limit);
void watched_clear_new(Desk *desk, const char *name);
