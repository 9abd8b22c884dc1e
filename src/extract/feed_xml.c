/*
 * feed_xml.c - RSS and Atom, with Dublin Core, Media RSS and the podcast elements.
 *
 * No entity that a feed declares is expanded, and nothing that it names is loaded.
 */
#include <string.h>

#include <libxml/HTMLparser.h>
#include <libxml/parser.h>

#include "base/text.h"
#include "extract/feed.h"
#include "extract/html.h"

/* Elements that give a line of an entry, by their names without a prefix. */
static const struct {
	const char *names, *label;
} details[] = {
	{ "pubDate published issued date created", "Date" },
	{ "updated modified lastBuildDate", "Updated" },
	{ "author creator contributor managingEditor credit", "By" },
	{ "category subject keywords tags", "Tags" },
	{ "duration", "Duration" },
	{ "season", "Season" },
	{ "episode", "Episode" },
	{ "source", "Source" },
};

/* Atom's link relations, and the elements that do the same in RSS. */
static const struct {
	const char *names, *label;
} relations[] = {
	{ "enclosure", "Attachment" },
	{ "content", "Content" },
	{ "player", "Player" },
	{ "thumbnail image", "Image" },
	{ "replies comments", "Comments" },
	{ "related via", "Related" },
	{ "transcript", "Transcript" },
	{ "next", "Next page" },
};

static bool
has_prefix(const xmlNode *node)
{
	return node->type == XML_ELEMENT_NODE &&
	    ((node->ns && node->ns->prefix) || strchr((const char *)node->name, ':'));
}

/* By xml:base, where the feed has one. */
static char *
base_of(const Feed *feed, const xmlNode *node, const char *otherwise)
{
	xmlChar *own = xmlNodeGetBase(node->doc, node);
	char *base = own ? html_resolve(feed->base, (const char *)own) : NULL;
	xmlFree(own);
	return base ?: g_strdup(otherwise ?: feed->base);
}

/* Atom says what an element holds. RSS has HTML in prose, and often in titles. */
static bool
holds_html(const xmlNode *node, const char *text)
{
	const char *type = node_attribute(node, "type");
	if (type)
		return strstr(type, "html") != NULL;
	if (node_is(node, "description encoded fullitem") &&
	    (!has_prefix(node) || strchr(text, '<')))
		return true;
	return strpbrk(text, "<&") &&
	    g_regex_match_simple("</\\w+>|<br ?/?>|&#?\\w+;", text, G_REGEX_RAW, 0);
}

static char *
text_of(const xmlNode *node, const char *base, LinkList *links)
{
	if (xmlFirstElementChild((xmlNode *)node))
		return html_render(node, base, links, false);
	g_autofree char *text = node_text(node);
	const char *type = node_attribute(node, "type") ?: "";
	bool base64 = g_strcmp0(node_attribute(node, "mode"), "base64") == 0 ||
	    (strchr(type, '/') && !g_str_has_prefix(type, "text/") &&
	        !strstr(type, "xml"));
	if (base64) {
		size_t size = 0;
		g_autofree guchar *bytes = g_base64_decode(text, &size);
		g_free(text);
		text = g_utf8_validate_len((char *)bytes, size, NULL)
		    ? text_decode(bytes, size, NULL)
		    : g_strdup_printf("[%zu bytes that are no text]", size);
	}
	return holds_html(node, text) ? html_to_text(text, base, links)
	                              : g_steal_pointer(&text);
}

/* A person, a category or a source may be text, an attribute, or elements. */
static char *
name_of(const xmlNode *node)
{
	const char *given = node_attribute(node, "label") ?: node_attribute(node, "term") ?: node_attribute(node, "text");
	const xmlNode *inner =
	    node_child(node, "name title") ?: node_child(node, "email");
	return given ? g_strdup(given) : text_of(inner ?: node, NULL, NULL);
}

static char *
url_of(const Feed *feed, const xmlNode *node)
{
	const xmlNode *inner = node_child(node, "url");
	g_autofree char *text = node_text(inner ?: node),
	                *base = base_of(feed, node, NULL);
	const char *url = node_attribute(node, "href") ?: node_attribute(node, "url")
	    ?: node_attribute(node, "src") ?: node_attribute(node, "resource");
	/* A content element's text is no URL, nor is a count of comments. */
	if (!url && (inner || node_is(node, "link") || g_str_has_prefix(text, "http")) &&
	    !node_is(node, "content"))
		url = text;
	return text_is_blank(url) ? NULL : html_resolve(base, url);
}

static void
read_link(const Feed *feed, FeedEntry *entry, const xmlNode *node)
{
	const char *relation = node_is(node, "link")
	    ? node_attribute(node, "rel") ?: "alternate"
	    : node_name(node);
	bool alternate = text_is_among(relation, "alternate");
	const char *label = alternate ? "Also at" : NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(relations); i++)
		if (text_is_among(relation, relations[i].names))
			label = relations[i].label;
	g_autofree char *url = label ? url_of(feed, node) : NULL;
	if (url && alternate && !entry->link)
		entry->link = g_steal_pointer(&url);
	feed_add_link(entry, label, url, node_attribute(node, "type"));
}

/* Media RSS nests what it says of a video within group and content. */
static bool
is_media_group(const xmlNode *node)
{
	return has_prefix(node) &&
	    (node_is(node, "group") ||
	        (node_is(node, "content") && node_attribute(node, "url")));
}

static void
read_details(const Feed *feed, FeedEntry *entry, const xmlNode *parent)
{
	for (const xmlNode *node = parent->children; node; node = node->next) {
		for (size_t i = 0; i < G_N_ELEMENTS(details); i++) {
			g_autofree char *name =
			    node_is(node, details[i].names) ? name_of(node) : NULL;
			feed_add_detail(entry, details[i].label, name);
		}
		if (node->type == XML_ELEMENT_NODE)
			read_link(feed, entry, node);
		feed_add_detail(entry, "Duration", node_attribute(node, "duration"));
		if (is_media_group(node) || node_is(node, "category"))
			read_details(feed, entry, node);
	}
}

static void
read_texts(const Feed *feed, FeedEntry *entry, const xmlNode *parent, const char *names)
{
	for (const xmlNode *node = parent->children; node; node = node->next) {
		if (is_media_group(node)) {
			read_texts(feed, entry, node, names);
		} else if (node_is(node, names)) {
			g_autofree char *base = base_of(feed, node, entry->link);
			feed_add_text(entry, text_of(node, base, feed->links));
		}
	}
}

/* The feed's own title comes before that of an extension. */
static const xmlNode *
find_title(const xmlNode *parent)
{
	const xmlNode *other = NULL;
	for (const xmlNode *node = parent->children; node; node = node->next) {
		bool title = node->children && node_is(node, "title");
		if (title && !has_prefix(node))
			return node;
		other = other
		    ?: title               ? node
		    : is_media_group(node) ? find_title(node)
		                           : NULL;
	}
	return other;
}

static void
read_entry(Feed *feed, const xmlNode *node)
{
	FeedEntry *entry = feed_add_entry(feed);
	const xmlNode *title = find_title(node), *id = node_child(node, "guid id");
	entry->title = title ? text_of(title, NULL, NULL) : NULL;
	read_details(feed, entry, node);
	entry->id = id ? node_text(id) : g_strdup(node_attribute(node, "about"));
	if (!entry->link)
		entry->link = html_resolve(NULL, entry->id);
	read_texts(feed, entry, node, "description summary tagline abstract");
	read_texts(feed, entry, node, "subtitle encoded content body fullitem");
}

static void
read_entries(Feed *feed, const xmlNode *parent)
{
	for (const xmlNode *node = parent->children; node; node = node->next) {
		if (node_is(node, "item entry"))
			read_entry(feed, node);
		/* After an element that was never closed, the next entries lie within it.
		 */
		if (node->type == XML_ELEMENT_NODE &&
		    !node_is(node, "content description"))
			read_entries(feed, node);
	}
}

/*
 * Feeds use HTML's entities without declaring them, and leave ampersands bare. Here
 * all become character references, so no entity that a feed declares is ever used.
 */
static GString *
without_entities(const char *xml)
{
	size_t size = strlen(xml);
	GString *out = g_string_sized_new(size);
	const char *end = xml + size;
	for (const char *p = xml; p < end;) {
		const char *data_end = *p == '<' && g_str_has_prefix(p, "<![CDATA[")
		    ? strstr(p, "]]>") ?: end
		    : p + 1;
		if (*p != '&' || p[1] == '#') {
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

static bool
is_atom_entry(const xmlNode *node)
{
	return node_is(node, "entry") && node_child(node, "title");
}

bool
feed_read_xml(Feed *feed, const char *xml)
{
	int options = XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING |
	    XML_PARSE_RECOVER | XML_PARSE_IGNORE_ENC;
	g_autoptr(GString) plain = without_entities(xml);
	/* XML forbids control characters, and libxml2 drops the text around one. */
	for (char *p = plain->str; *p; p++)
		if ((guchar)*p < ' ' && *p != '\n' && *p != '\t')
			*p = ' ';
	g_autoptr(xmlDoc) doc =
	    xmlReadMemory(plain->str, (int)plain->len, NULL, "UTF-8", options);
	const xmlNode *root = xmlDocGetRootElement(doc);
	if (!root ||
	    !(node_is(root, "feed") || node_child(root, "channel item") ||
	        is_atom_entry(root)) ||
	    !node_is(root, "feed entry rss RDF"))
		return false;
	read_entry(feed, node_child(root, "channel") ?: root);
	read_entries(feed, root);
	feed->malformed = !(doc->properties & XML_DOC_WELLFORMED);
	return true;
}
