/*
 * node.h - small helpers over libxml2's tree.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>
#include <libxml/tree.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)

/* An element's name without a prefix, declared or not; "" for any other node. */
const char *node_name(const xmlNode *node);

/* Whether its name is one of these, which have a space between them. */
bool node_is(const xmlNode *node, const char *names);

/* An attribute's value, or NULL. It lives as long as node. */
const char *node_attribute(const xmlNode *node, const char *name);

/* The text directly within it, without the blanks around it. */
char *node_text(const xmlNode *node);

/* The first child with one of these names, or NULL. parent may be NULL. */
const xmlNode *node_child(const xmlNode *parent, const char *names);

/*
 * Visits all that is below top, without recursion: a page may nest as deep as it likes.
 * If enter returns false, the node's children are skipped, and so is leave.
 */
typedef bool NodeEnter(const xmlNode *node, void *data);
typedef void NodeLeave(const xmlNode *node, void *data);
void node_walk(const xmlNode *top, NodeEnter *enter, NodeLeave *leave, void *data);
