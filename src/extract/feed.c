#include "extract/feed.h"

#include <stdbool.h>
#include <string.h>

#include <libxml/HTMLparser.h>
#include <libxml/parser.h>

#include "base/text.h"
#include "extract/html.h"

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define MAX_LINE 1000

/* The first child with content and one of these names, the earlier the better. */
static const xmlNode *
find_child(const xmlNode *parent, const char *const *names)
{
	for (; *names; names++)
		for (const xmlNode *node = parent->children; node; node = node->next)
			if (node_is(node, *names) && node->children)
				return node;
	return NULL;
}

static char *
own_text(const xmlNode *parent)
{
	GString *text = g_string_new(NULL);
	for (const xmlNode *node = parent->children; node; node = node->next)
		if (node->type == XML_TEXT_NODE || node->type == XML_CDATA_SECTION_NODE)
			g_string_append(text, (const char *)node->content);
	return g_strstrip(g_string_free(text, FALSE));
}

/* Atom says what an element holds; RSS has HTML where it has prose. */
static char *
content_text(const xmlNode *node, const char *base)
{
	if (xmlFirstElementChild((xmlNode *)node))
		return html_node_to_text(node, base);
	g_autofree char *text = own_text(node);
	const char *type = node_attribute(node, "type");
	bool html = type ? strstr(type, "html") != NULL
	                 : node_is(node, "description") || node_is(node, "encoded");
	return html ? html_to_text(text, strlen(text), "UTF-8", base)
	            : g_steal_pointer(&text);
}

static char *
find_link(const xmlNode *entry, const char *base)
{
	for (const xmlNode *node = entry->children; node; node = node->next) {
		if (!node_is(node, "link"))
			continue;
		const char *rel = node_attribute(node, "rel");
		g_autofree char *text = own_text(node);
		if (!rel || g_str_equal(rel, "alternate"))
			return html_resolve(base, node_attribute(node, "href") ?: text);
	}
	const xmlNode *guid = find_child(entry, NAMES("guid"));
	g_autofree char *permalink = guid ? own_text(guid) : NULL;
	return html_resolve(NULL, permalink);
}

static void
write_line(GString *out, const char *label, const xmlNode *node)
{
	if (!node)
		return;
	g_autofree char *text = content_text(node, NULL);
	g_autofree char *line = text_line(text, MAX_LINE);
	g_string_append_printf(out, "%s%s\n", label, line);
}

static void
write_entry(GString *out, const char *heading, const xmlNode *entry, const char *base)
{
	write_line(out, heading, find_child(entry, NAMES("title")));
	g_autofree char *link = find_link(entry, base);
	if (link)
		g_string_append_printf(out, "<%s>\n", link);
	write_line(out, "Date: ",
	    find_child(entry, NAMES("pubDate", "published", "updated", "date")));
	const xmlNode *author = find_child(entry, NAMES("creator", "author"));
	write_line(
	    out, "By: ", author ? find_child(author, NAMES("name")) ?: author : NULL);

	const xmlNode *body = find_child(
	    entry, NAMES("description", "summary", "subtitle", "encoded", "content"));
	g_autofree char *text = body ? content_text(body, link ?: base) : NULL;
	if (!text_is_blank(text))
		g_string_append_printf(out, "%s\n", text);
	g_string_append_c(out, '\n');
}

static void
write_entries(GString *out, const xmlNode *parent, const char *base)
{
	for (const xmlNode *node = parent->children; node; node = node->next)
		if (node_is(node, "item") || node_is(node, "entry"))
			write_entry(out, "## ", node, base);
}

/*
 * Feeds use HTML's entities without declaring them, and leave ampersands bare. Here
 * all become character references, so no entity that a feed declares is ever used.
 */
static GString *
without_entities(const char *xml, size_t size)
{
	GString *out = g_string_sized_new(size);
	const char *end = xml + size;
	for (const char *p = xml; p < end;) {
		const char *data_end = *p == '<' && g_str_has_prefix(p, "<![CDATA[")
		    ? strstr(p, "]]>") ?: end
		    : p + 1;
		/* In UTF-16, a NUL follows. */
		if (*p != '&' || p[1] == '#' || p[1] == '\0') {
			g_string_append_len(out, p, data_end - p);
			p = data_end;
			continue;
		}
		size_t length = strspn(++p, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS);
		g_autofree char *name = g_strndup(p, length);
		const htmlEntityDesc *known =
		    p[length] == ';' ? htmlEntityLookup(BAD_CAST name) : NULL;
		g_string_append_printf(out, "&#%u;", known ? known->value : '&');
		p += known ? length + 1 : 0;
	}
	return out;
}

static xmlDoc *
parse(const char *xml, size_t size, const char *encoding)
{
	int options = XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING |
	    XML_PARSE_RECOVER | (encoding ? XML_PARSE_IGNORE_ENC : 0);
	/* Templates leave blank lines before the declaration, which XML forbids. */
	size_t blank = strspn(xml, " \t\r\n");
	g_autoptr(GString) plain = without_entities(xml + blank, size - blank);
	return xmlReadMemory(plain->str, (int)plain->len, NULL, encoding, options);
}

char *
feed_to_text(const char *xml, size_t size, const char *encoding, const char *base)
{
	g_autoptr(xmlDoc) doc = parse(xml, size, encoding);
	const xmlNode *root = xmlDocGetRootElement(doc);
	if (!root)
		return NULL;
	const xmlNode *channel =
	    node_is(root, "feed") ? root : find_child(root, NAMES("channel"));
	if (!channel ||
	    !(channel == root || node_is(root, "rss") || node_is(root, "RDF")))
		return NULL;

	GString *out = g_string_new(NULL);
	write_entry(out, "# ", channel, base);
	write_entries(out, node_is(root, "RDF") ? root : channel, base);
	return g_strchomp(g_string_free(out, FALSE));
}
