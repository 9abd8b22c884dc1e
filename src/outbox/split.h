/*
 * split.h - cut a text into parts that a service takes.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

#define MAX_PARTS 50

/* How much of a service's limit a character uses, once it is escaped. */
typedef size_t Weigh(gunichar c);

Weigh weigh_utf16;

/* The sum over size bytes of text, or with -1 over all. */
size_t weigh_text(const char *text, gssize size, Weigh *weigh);

/*
 * Parts of at most room each, cut after a line or else a word where that wastes
 * little. Joined, they are the text; or its start, and then *whole is false.
 */
GPtrArray *split_text(const char *text, size_t room, Weigh *weigh, bool *whole);
