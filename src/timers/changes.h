/*
 * changes.h - what is new in a watched page or feed since the last look.
 *
 * Each function returns the news, or NULL if there are none, and sets *after to the
 * snapshot for the next look. Both are the caller's.
 */
#pragma once

#include "base/json.h"

/* The lines that came and went, under their headings. Links' targets are not compared. */
char *changes_in_page(const char *before, const char *text, char **after);

/* The entries, each {id, text}, that the feed has not had before. */
char *changes_in_feed(const char *before, const json_t *entries, char **after);
