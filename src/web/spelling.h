/*
 * spelling.h - find the URLs in prose, and know the ways in which one may be fetched.
 *
 * People leave out the scheme, and type capitals and umlauts. Only a few fixed
 * respellings count as the same URL, since a free choice of spelling could carry data.
 */
#pragma once

#include "base/json.h"

/* The URLs in text, as an array of strings. With bare, also those without a scheme. */
json_t *spelling_find_urls(const char *text, bool bare);

/* Whether text has url, as it stands or as a person would type it. */
bool spelling_is_typed(const char *url, const char *text);
