/*
 * html.h - a page as the text that a reader would see, with its links.
 *
 * For nightdesk-extract alone: the daemon does not link libxml2.
 */
#pragma once

#include <glib.h>
#include <libxml/tree.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)

/* A NULL encoding is the one that the page declares. base may be NULL. */
char *html_to_text(const char *html, size_t size, const char *encoding, const char *base);

/* The same for XHTML within a document that is parsed already. */
char *html_node_to_text(const xmlNode *node, const char *base);

/* A reference as an absolute URL, or NULL if it leads nowhere that a reader could go. */
char *html_resolve(const char *base, const char *reference);

/* Whether node is an element of this name, in whatever namespace. */
gboolean node_is(const xmlNode *node, const char *name);

/* An attribute's value, or NULL. It lives as long as node. */
const char *node_attribute(const xmlNode *node, const char *name);
