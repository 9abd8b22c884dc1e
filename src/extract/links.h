/*
 * links.h - a page's links as short references, so that they do not crowd out its words.
 *
 * In the text a link is <PAGE:N>. After the text, under LINKS_HEADING, each has a line:
 *
 *	<PAGE:N> URL
 */
#pragma once

#include <glib.h>

#define LINKS_HEADING "\n\n[Links]\n"

typedef struct LinkList LinkList;

LinkList *link_list_new(const char *page);
void link_list_free(LinkList *links);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LinkList, link_list_free)

/* Appends " <PAGE:N>"; or " <URL>" if links is NULL, or the URL is not one to fetch. */
void link_append(GString *out, LinkList *links, const char *url);

/* Appends the heading and the lines, if there are any links. */
void link_list_append(GString *out, const LinkList *links);

/* The URL that a text with its list gives for a reference, "PAGE:N"; or NULL. */
char *link_find(const char *text, const char *reference);
