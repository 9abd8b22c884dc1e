/*
 * article.h - find which part of a page is what the page is about.
 *
 * As in a browser's reader view, each paragraph votes for the elements around it. The
 * answer only orders the text: nothing is left out because of it.
 */
#pragma once

#include "extract/node.h"

typedef struct PageMap PageMap;

/* Measures all below top. The map borrows the nodes' _private. */
PageMap *page_map_new(const xmlNode *top);
void page_map_free(PageMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PageMap, page_map_free)

/* NULL if no part stands out. */
const xmlNode *page_map_article(PageMap *map);

/* Whether no reader ever sees an element: a script, a style, one that is hidden. */
bool node_is_unseen(const xmlNode *node);

/* The rest need a map. The bytes of text within an element: */
size_t node_text_size(const xmlNode *node);

/* By its name, role or class it is a menu, an advert, comments or the like. */
bool node_is_boilerplate(const xmlNode *node);

/* It is little but a long list of links. */
bool node_is_link_list(const xmlNode *node);
