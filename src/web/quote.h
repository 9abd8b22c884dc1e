/*
 * quote.h - whether a URL was copied from somewhere, rather than made up.
 *
 * A URL that the model makes up can carry whatever the model knows. One that it
 * copies whole from the owner, or from a page, carries nothing.
 */
#pragma once

#include "base/json.h"

/* Whether text has url, whole: not as the start, or the middle, of a longer one. */
bool quote_is_in_text(const char *url, const char *text);

/* A page as the model is shown it, under the URL that it asked for. */
char *quote_page(const char *asked, const char *text);

/* The URL that was asked for, if result is one of quote_page(); else NULL. */
char *quote_page_url(const char *result);

/* Pages repeat what they are asked: whether asked, elsewhere, mentions url's host. */
bool quote_may_be_echo(const char *url, const char *asked);

/* Whether result is one of quote_page(), and has url other than as an echo. */
bool quote_is_in_page(const char *url, const char *result);

/*
 * Tools repeat what they are asked too. Removes from urls each whose host is mentioned
 * in asked, other than after a search engine's "site:", and each that is whole in
 * earlier.
 */
void quote_drop_echoes(json_t *urls, const char *asked, const char *earlier);
