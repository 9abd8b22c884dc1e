#include "extract/html.h"

#include <stdbool.h>
#include <string.h>

#include <libxml/HTMLparser.h>

#define SPACES " \t\n\r\f"
#define MAX_INDENT 8

/* What must come between the text so far and the next word. The widest wins. */
typedef enum {
	GAP_NONE,
	GAP_SPACE,
	GAP_CELL,
	GAP_LINE,
	GAP_PARAGRAPH,
} Gap;

typedef struct {
	GString *out;
	char *base;
	Gap gap;
	GString *prefix;  /* goes before the next word: a bullet, a heading's hashes */
	int preformatted; /* how many <pre> are open */
	GArray *lists;    /* for each open list, its next number, or 0 for bullets */
	size_t link;      /* where the open link's text starts */
	GPtrArray *navs;  /* set aside, so that the page starts with what it is about */
} TextWriter;

typedef struct {
	const char *name;
	Gap gap;
	const char *prefix;
} BlockStyle;

static const BlockStyle blocks[] = {
	{ "title", GAP_PARAGRAPH, "# " },
	{ "h1", GAP_PARAGRAPH, "# " },
	{ "h2", GAP_PARAGRAPH, "## " },
	{ "h3", GAP_PARAGRAPH, "### " },
	{ "h4", GAP_PARAGRAPH, "#### " },
	{ "h5", GAP_PARAGRAPH, "#### " },
	{ "h6", GAP_PARAGRAPH, "#### " },
	{ "blockquote", GAP_PARAGRAPH, "> " },
	{ "article", GAP_PARAGRAPH, NULL },
	{ "hr", GAP_PARAGRAPH, NULL },
	{ "nav", GAP_PARAGRAPH, NULL },
	{ "p", GAP_PARAGRAPH, NULL },
	{ "pre", GAP_PARAGRAPH, NULL },
	{ "section", GAP_PARAGRAPH, NULL },
	{ "table", GAP_PARAGRAPH, NULL },
	{ "address", GAP_LINE, NULL },
	{ "aside", GAP_LINE, NULL },
	{ "br", GAP_LINE, NULL },
	{ "caption", GAP_LINE, NULL },
	{ "dd", GAP_LINE, NULL },
	{ "div", GAP_LINE, NULL },
	{ "dt", GAP_LINE, NULL },
	{ "figcaption", GAP_LINE, NULL },
	{ "footer", GAP_LINE, NULL },
	{ "form", GAP_LINE, NULL },
	{ "header", GAP_LINE, NULL },
	{ "li", GAP_LINE, NULL },
	{ "main", GAP_LINE, NULL },
	{ "ol", GAP_LINE, NULL },
	{ "summary", GAP_LINE, NULL },
	{ "tr", GAP_LINE, NULL },
	{ "ul", GAP_LINE, NULL },
	{ "button", GAP_SPACE, NULL },
	{ "img", GAP_SPACE, NULL },
};

gboolean
node_is(const xmlNode *node, const char *name)
{
	return node->type == XML_ELEMENT_NODE &&
	    g_ascii_strcasecmp((const char *)node->name, name) == 0;
}

const char *
node_attribute(const xmlNode *node, const char *name)
{
	for (const xmlAttr *it = node->properties; it; it = it->next)
		if (g_str_equal(it->name, name))
			return it->children && it->children->type == XML_TEXT_NODE
			    ? (const char *)it->children->content
			    : "";
	return NULL;
}

char *
html_resolve(const char *base, const char *reference)
{
	static const char *const schemes[] = { "http", "https", "mailto", NULL };
	if (!reference || *reference == '#')
		return NULL;
	g_autofree char *typed = g_strstrip(g_strdup(reference));
	g_autofree char *escaped =
	    g_uri_escape_string(typed, "%:/?#[]@!$&'()*+,;=", FALSE);
	GUriFlags flags = G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED;
	g_autoptr(GUri) from = base ? g_uri_parse(base, flags, NULL) : NULL;
	g_autoptr(GUri) url = g_uri_parse_relative(from, escaped, flags, NULL);
	if (!url || !g_strv_contains(schemes, g_uri_get_scheme(url)))
		return NULL;
	/* GLib reads "https://a;b" as a host and a path that it cannot join again. */
	bool valid = !g_uri_get_host(url) || strchr("/", *g_uri_get_path(url));
	return valid ? g_uri_to_string(url) : NULL;
}

static void
widen(TextWriter *writer, Gap gap)
{
	writer->gap = MAX(writer->gap, gap);
}

static void
write_word(TextWriter *writer, const char *word, size_t size)
{
	static const char *const gaps[] = { "", " ", " | ", "\n", "\n\n" };
	if (writer->out->len)
		g_string_append(writer->out, gaps[writer->gap]);
	g_string_append(writer->out, writer->prefix->str);
	g_string_append_len(writer->out, word, (gssize)size);
	g_string_truncate(writer->prefix, 0);
	writer->gap = GAP_NONE;
}

static void
write_text(TextWriter *writer, const char *text)
{
	if (writer->preformatted) {
		write_word(writer, text, strlen(text));
		return;
	}
	while (*text) {
		size_t size = strcspn(text, SPACES);
		if (size)
			write_word(writer, text, size);
		else
			widen(writer, GAP_SPACE);
		text += MAX(size, 1);
	}
}

/* The brackets say where the URL ends, whatever is in it. */
static void
write_link(TextWriter *writer, const xmlNode *node)
{
	g_autofree char *url = html_resolve(writer->base, node_attribute(node, "href"));
	if (url && writer->out->len > writer->link &&
	    !g_str_has_suffix(writer->out->str + writer->link, url))
		g_string_append_printf(writer->out, " <%s>", url);
}

static void
write_image(TextWriter *writer, const xmlNode *node)
{
	const char *alt = node_attribute(node, "alt");
	if (!alt || !*alt)
		return;
	g_autofree char *label = g_strdup_printf("[image: %s]", alt);
	g_autofree char *url = html_resolve(writer->base, node_attribute(node, "src"));
	write_text(writer, label);
	if (url)
		g_string_append_printf(writer->out, " <%s>", url);
}

static void
mark_item(TextWriter *writer)
{
	guint depth = writer->lists->len;
	int *number = depth ? &g_array_index(writer->lists, int, depth - 1) : NULL;
	g_string_printf(
	    writer->prefix, "%*s", 2 * CLAMP((int)depth - 1, 0, MAX_INDENT), "");
	if (number && *number)
		g_string_append_printf(writer->prefix, "%d. ", (*number)++);
	else
		g_string_append(writer->prefix, "- ");
}

static bool
is_hidden(const xmlNode *node)
{
	static const char *const names[] = { "script", "style", "template", "svg",
		"select", "iframe", NULL };
	return g_strv_contains(names, (const char *)node->name) ||
	    node_attribute(node, "hidden");
}

static const BlockStyle *
find_block(const xmlNode *node)
{
	for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++)
		if (g_str_equal(node->name, blocks[i].name))
			return &blocks[i];
	return NULL;
}

static void
rebase(TextWriter *writer, const xmlNode *node)
{
	char *base = html_resolve(writer->base, node_attribute(node, "href"));
	if (base) {
		g_free(writer->base);
		writer->base = base;
	}
}

/* Returns whether what the node holds is to be written. */
static bool
enter(TextWriter *writer, const xmlNode *node)
{
	if (node->type == XML_TEXT_NODE || node->type == XML_CDATA_SECTION_NODE)
		write_text(writer, (const char *)node->content);
	if (node->type != XML_ELEMENT_NODE || is_hidden(node))
		return false;
	if (writer->navs && node_is(node, "nav")) {
		g_ptr_array_add(writer->navs, (void *)node);
		return false;
	}

	const BlockStyle *block = find_block(node);
	if (block)
		widen(writer, block->gap);
	if (block && block->prefix)
		g_string_assign(writer->prefix, block->prefix);

	if (node_is(node, "ol") || node_is(node, "ul"))
		g_array_append_vals(writer->lists, &(int){ node_is(node, "ol") }, 1);
	else if (node_is(node, "li"))
		mark_item(writer);
	else if (node_is(node, "pre"))
		writer->preformatted++;
	else if (node_is(node, "a"))
		writer->link = writer->out->len;
	else if (node_is(node, "img"))
		write_image(writer, node);
	else if (node_is(node, "base"))
		rebase(writer, node);
	else if (node_is(node, "td") || node_is(node, "th"))
		/* An empty cell still takes its column. */
		write_word(writer, "", 0);
	return true;
}

static void
leave(TextWriter *writer, const xmlNode *node)
{
	const BlockStyle *block = find_block(node);
	if (block)
		widen(writer, block->gap);
	if ((block && block->prefix) || node_is(node, "li"))
		g_string_truncate(writer->prefix, 0);

	if (node_is(node, "ol") || node_is(node, "ul"))
		g_array_set_size(writer->lists, writer->lists->len - 1);
	else if (node_is(node, "pre"))
		writer->preformatted--;
	else if (node_is(node, "a"))
		write_link(writer, node);
	else if (node_is(node, "td") || node_is(node, "th"))
		widen(writer, GAP_CELL);
}

/* Without recursion: a page may nest as deep as it likes. */
static void
write_children(TextWriter *writer, const xmlNode *top)
{
	for (const xmlNode *node = top->children; node; node = node->next) {
		bool entered = enter(writer, node);
		while (entered && node->children)
			entered = enter(writer, node = node->children);
		if (entered)
			leave(writer, node);
		while (!node->next && node->parent != top)
			leave(writer, node = node->parent);
	}
}

/* Tables that only lay a page out leave rows with nothing in them. */
static char *
without_empty_rows(const char *text)
{
	g_autoptr(GRegex) empty =
	    g_regex_new("\n\n\\K(?:[ |]*+\n)++", G_REGEX_RAW, 0, NULL);
	return g_strstrip(
	    g_regex_replace_literal(empty, text, -1, 0, "", 0, NULL) ?: g_strdup(text));
}

char *
html_node_to_text(const xmlNode *node, const char *base)
{
	g_autoptr(GString) out = g_string_new(NULL);
	g_autoptr(GString) prefix = g_string_new(NULL);
	g_autoptr(GArray) lists = g_array_new(FALSE, FALSE, sizeof(int));
	g_autoptr(GPtrArray) navs = g_ptr_array_new();
	TextWriter writer = { .out = out,
		.base = g_strdup(base),
		.prefix = prefix,
		.lists = lists,
		.navs = navs };

	write_children(&writer, node);
	writer.navs = NULL;
	for (guint i = 0; i < navs->len; i++) {
		widen(&writer, GAP_PARAGRAPH);
		write_children(&writer, navs->pdata[i]);
	}
	g_free(writer.base);
	return without_empty_rows(out->str);
}

char *
html_to_text(const char *html, size_t size, const char *encoding, const char *base)
{
	/* HTML declares no entities, so lifting the limit on depth lets nothing grow. */
	int options = HTML_PARSE_RECOVER | HTML_PARSE_NONET | HTML_PARSE_NOERROR |
	    HTML_PARSE_NOWARNING | XML_PARSE_HUGE |
	    (encoding ? HTML_PARSE_IGNORE_ENC : 0);
	g_autoptr(xmlDoc) doc = htmlReadMemory(html, (int)size, NULL, encoding, options);
	return doc ? html_node_to_text((const xmlNode *)doc, base) : g_strdup("");
}
