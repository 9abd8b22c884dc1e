#include "extract/node.h"

#include <string.h>

#include "base/text.h"

const char *
node_name(const xmlNode *node)
{
	if (node->type != XML_ELEMENT_NODE)
		return "";
	const char *name = (const char *)node->name, *colon = strrchr(name, ':');
	return colon ? colon + 1 : name;
}

bool
node_is(const xmlNode *node, const char *names)
{
	return node->type == XML_ELEMENT_NODE && text_is_among(node_name(node), names);
}

const char *
node_attribute(const xmlNode *node, const char *name)
{
	for (const xmlAttr *it = node->type == XML_ELEMENT_NODE ? node->properties : NULL;
	     it; it = it->next)
		if (g_ascii_strcasecmp((const char *)it->name, name) == 0)
			return it->children && it->children->type == XML_TEXT_NODE
			    ? (const char *)it->children->content
			    : "";
	return NULL;
}

char *
node_text(const xmlNode *node)
{
	GString *text = g_string_new(NULL);
	for (const xmlNode *child = node->children; child; child = child->next)
		if (child->type == XML_TEXT_NODE || child->type == XML_CDATA_SECTION_NODE)
			g_string_append(text, (const char *)child->content);
	return g_strstrip(g_string_free(text, FALSE));
}

const xmlNode *
node_child(const xmlNode *parent, const char *names)
{
	for (const xmlNode *node = parent ? parent->children : NULL; node;
	     node = node->next)
		if (node_is(node, names))
			return node;
	return NULL;
}

void
node_walk(const xmlNode *top, NodeEnter *enter, NodeLeave *leave, void *data)
{
	for (const xmlNode *node = top->children; node; node = node->next) {
		bool entered = enter(node, data);
		while (entered && node->children)
			entered = enter(node = node->children, data);
		if (entered)
			leave(node, data);
		while (!node->next && node->parent != top)
			leave(node = node->parent, data);
	}
}
