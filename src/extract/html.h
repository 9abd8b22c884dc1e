/*
 * html.h - HTML as the text that a reader would see, with its links.
 *
 * html is UTF-8. base and links may be NULL.
 */
#pragma once

#include "extract/links.h"
#include "extract/node.h"

/* A whole page: its title, its article, the rest, and last its menus and the like. */
char *html_page_to_text(const char *html, const char *base, LinkList *links);

/* A mail, a feed's entry or a converter's output, in the order in which it is written. */
char *html_to_text(const char *html, const char *base, LinkList *links);

/* Either, for what is below top in a document that is parsed already. */
char *html_render(const xmlNode *top, const char *base, LinkList *links, bool page);

/* The charset in an XML declaration or, if html, in a meta element; or NULL. */
char *html_declared_charset(GBytes *bytes, bool html);

/* A reference as an absolute URL, or NULL if it leads nowhere that a reader could go. */
char *html_resolve(const char *base, const char *reference);
