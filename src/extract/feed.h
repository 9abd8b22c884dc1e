/*
 * feed.h - RSS and Atom as text: each entry's title, link, date and summary.
 *
 * For nightdesk-extract alone. No entity that a feed declares is expanded, and
 * nothing that it names is loaded.
 */
#pragma once

#include <stddef.h>

/* NULL if it is no feed. A NUL follows xml. A NULL encoding is its declared one. */
char *feed_to_text(const char *xml, size_t size, const char *encoding, const char *base);
