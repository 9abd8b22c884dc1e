/*
 * listing.h - a terminal gets the start of a very long list; a pipe gets all of it.
 */
#pragma once

#include <stddef.h>

/* How many rows to show; 0 is all. */
size_t listing_limit(void);

/* Says how to see the rest, if there is any. */
void listing_end(size_t shown, size_t total);
