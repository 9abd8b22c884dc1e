/*
 * quote.h - whether a URL was copied from somewhere, rather than made up.
 *
 * A URL that the model makes up can carry whatever the model knows. One that it
 * copies whole from the owner, or from a page, carries nothing.
 */
#pragma once

#include <stdbool.h>

/* Whether text has url, whole: not as the start, or the middle, of a longer one. */
bool quote_is_in_text(const char *url, const char *text);

/* A page as the model is shown it, under the URL that it asked for. */
char *quote_page(const char *asked, const char *text);

/*
 * The same test, for what may be a result of quote_page(). Pages repeat what they
 * are asked, so none vouches for a host that was mentioned in asking for it.
 */
bool quote_is_in_page(const char *url, const char *result);
