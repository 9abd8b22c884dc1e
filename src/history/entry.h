/*
 * entry.h - a commit that is yet to be made, as JSON for the backlog.
 *
 *	{"message", "author", "date": "SECONDS +0100", "merge", "changes": [Change]}
 *
 * It holds all the bytes that it needs, since by the time it is made the files
 * may have moved on.
 */
#pragma once

#include "base/clock.h"
#include "base/json.h"

typedef struct {
	char *path;
	GBytes *before, *after; /* NULL is "no such file" */
	bool blind;             /* before is not to be compared with git, or put in it */
} Change;

Change *change_new(const char *path, GBytes *before, GBytes *after, bool blind);
void change_free(Change *change);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Change, change_free)

json_t *change_to_json(const Change *change);
Change *change_from_json(const json_t *json);

/* body and trailers may be NULL. Nothing in the texts can pass for a trailer. */
char *entry_message(const char *subject, const char *body, json_t *trailers);

char *entry_date(Time time, GTimeZone *zone);
