/* html_render.c - a tree of HTML as text. */
#include "extract/html.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "extract/article.h"

#define SPACES " \t\n\r\f"
#define MAX_INDENT 8

/* A table cell with no more bytes than this stays on the line of its row. */
#define SMALL_CELL 400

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
	const char *base;
	Gap gap;
	GString *prefix;  /* goes before the next word: a bullet, a heading's hashes */
	int preformatted; /* how many <pre> are open */
	GArray *lists;    /* for each open list, its next number, or 0 for bullets */
	size_t link;      /* where the open link's text starts */
	LinkList *links;
	const xmlNode *cell; /* the open cell that is kept on one line, or NULL */
	size_t cell_start;

	/* Only for a whole page. */
	const xmlNode *article;
	bool article_done;
	GPtrArray *asides, *menus; /* set aside, to follow the article and all else */
} TextWriter;

typedef struct {
	const char *name;
	Gap gap;
	const char *prefix;
} BlockStyle;

static const BlockStyle blocks[] = {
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
	{ "figure", GAP_LINE, NULL },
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

static void
widen(TextWriter *writer, Gap gap)
{
	if (!writer->cell)
		writer->gap = MAX(writer->gap, gap);
	else if (writer->out->len > writer->cell_start)
		writer->gap = MAX(writer->gap, MIN(gap, GAP_SPACE));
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
		link_append(writer->out, writer->links, url);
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
		link_append(writer->out, writer->links, url);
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

static const BlockStyle *
find_block(const xmlNode *node)
{
	for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++)
		if (g_str_equal(node_name(node), blocks[i].name))
			return &blocks[i];
	return NULL;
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

/* Text that reads otherwise without a sign: 10^2 is not 102, and a struck price is void.
 */
static const char *
inline_sign(const xmlNode *node, bool closing)
{
	if (node_text_size(node) && node_is(node, "del s strike"))
		return "~~";
	const xmlNode *first = node->children;
	bool power = !closing && first && first->type == XML_TEXT_NODE &&
	    node_is(node, "sup") &&
	    g_ascii_isdigit(first->content[*first->content == '-']);
	return power ? "^" : "";
}

/* Whether a node is left for later, or has been written already. */
static bool
is_set_aside(const TextWriter *writer, const xmlNode *node)
{
	if (node == writer->article)
		return writer->article_done;
	if (!writer->menus || writer->cell || writer->preformatted)
		return false;
	bool in_article = writer->article && !writer->article_done;
	if (!node_is_boilerplate(node) && (in_article || !node_is_link_list(node)))
		return false;
	bool aside = in_article && !node_is(node, "nav") && !node_is_link_list(node);
	g_ptr_array_add(aside ? writer->asides : writer->menus, (void *)node);
	return true;
}

static void
enter_list(TextWriter *writer, const xmlNode *node)
{
	long start = strtol(node_attribute(node, "start") ?: "1", NULL, 10);
	int number = node_is(node, "ol") ? (int)CLAMP(start, 1, 1000000) : 0;
	g_array_append_val(writer->lists, number);
}

static void
enter_cell(TextWriter *writer, const xmlNode *node)
{
	/* An empty cell still takes its column. */
	write_word(writer, "", 0);
	if (!writer->cell && node_text_size(node) <= SMALL_CELL &&
	    !node_child(node, "table pre")) {
		writer->cell = node;
		writer->cell_start = writer->out->len;
	}
}

static void
leave_cell(TextWriter *writer, const xmlNode *node)
{
	if (writer->cell == node)
		writer->cell = NULL;
	widen(writer, GAP_CELL);
	long span = strtol(node_attribute(node, "colspan") ?: "1", NULL, 10);
	for (long i = 1;
	     i < MIN(span, 20) && !writer->cell && xmlNextElementSibling((xmlNode *)node);
	     i++) {
		write_word(writer, "", 0);
		widen(writer, GAP_CELL);
	}
}

/* Returns whether what the node holds is to be written. */
static bool
enter(const xmlNode *node, void *data)
{
	TextWriter *writer = data;
	if (node->type == XML_TEXT_NODE || node->type == XML_CDATA_SECTION_NODE)
		write_text(writer, (const char *)node->content);
	if (node->type != XML_ELEMENT_NODE || node_is_unseen(node) ||
	    node_is(node, "title") || is_set_aside(writer, node))
		return false;

	const BlockStyle *block = find_block(node);
	if (block)
		widen(writer, block->gap);
	if (block && block->prefix)
		g_string_assign(writer->prefix, block->prefix);

	if (node_is(node, "ol ul"))
		enter_list(writer, node);
	else if (node_is(node, "li"))
		mark_item(writer);
	else if (node_is(node, "pre"))
		writer->preformatted++;
	else if (node_is(node, "a"))
		writer->link = writer->out->len;
	else if (node_is(node, "img"))
		write_image(writer, node);
	else if (node_is(node, "td th"))
		enter_cell(writer, node);
	else if (!block && *inline_sign(node, false))
		write_text(writer, inline_sign(node, false));
	return true;
}

static void
leave(const xmlNode *node, void *data)
{
	TextWriter *writer = data;
	const BlockStyle *block = find_block(node);
	if (block)
		widen(writer, block->gap);
	if ((block && block->prefix) || node_is(node, "li"))
		g_string_truncate(writer->prefix, 0);

	if (node_is(node, "ol ul"))
		g_array_set_size(writer->lists, writer->lists->len - 1);
	else if (node_is(node, "pre"))
		writer->preformatted--;
	else if (node_is(node, "a"))
		write_link(writer, node);
	else if (node_is(node, "td th"))
		leave_cell(writer, node);
	else if (!block)
		g_string_append(writer->out, inline_sign(node, true));
}

static void
write_element(TextWriter *writer, const xmlNode *node)
{
	widen(writer, GAP_PARAGRAPH);
	if (enter(node, writer)) {
		node_walk(node, enter, leave, writer);
		leave(node, writer);
	}
	widen(writer, GAP_PARAGRAPH);
}

static void
write_set_aside(TextWriter *writer, const GPtrArray *nodes)
{
	GPtrArray *menus = g_steal_pointer(&writer->menus);
	for (guint i = 0; i < nodes->len; i++)
		write_element(writer, nodes->pdata[i]);
	writer->menus = menus;
}

static void
write_page(TextWriter *writer, const xmlNode *top, const xmlNode *article)
{
	g_autoptr(GPtrArray) asides = writer->asides = g_ptr_array_new();
	g_autoptr(GPtrArray) menus = writer->menus = g_ptr_array_new();
	writer->article = article;
	if (article)
		write_element(writer, article);
	writer->article_done = true;
	write_set_aside(writer, asides);
	node_walk(top, enter, leave, writer);
	write_set_aside(writer, menus);
	writer->asides = writer->menus = NULL;
}

/* The first title and base, wherever the parser has put them. */
static bool
find_head(const xmlNode *node, void *data)
{
	const xmlNode **found = data;
	if (!found[0] && node_is(node, "title"))
		found[0] = node;
	if (!found[1] && node_is(node, "base") && node_attribute(node, "href"))
		found[1] = node;
	return node->type == XML_ELEMENT_NODE && !node_is(node, "svg");
}

static void
leave_nothing(G_GNUC_UNUSED const xmlNode *node, G_GNUC_UNUSED void *data)
{
}

char *
html_render(const xmlNode *top, const char *base, LinkList *links, bool page)
{
	const xmlNode *head[2] = { NULL, NULL };
	node_walk(top, find_head, leave_nothing, head);
	g_autofree char *own_base =
	    head[1] ? html_resolve(base, node_attribute(head[1], "href")) : NULL;
	g_autoptr(PageMap) map = page_map_new(top);
	g_autoptr(GString) out = g_string_new(NULL);
	g_autoptr(GString) prefix = g_string_new(NULL);
	g_autoptr(GArray) lists = g_array_new(FALSE, FALSE, sizeof(int));
	TextWriter writer = { .out = out,
		.base = own_base ?: base,
		.prefix = prefix,
		.lists = lists,
		.links = links };

	g_autofree char *title = page && head[0] ? node_text(head[0]) : NULL;
	if (title && *title) {
		g_string_assign(prefix, "# ");
		write_text(&writer, title);
		widen(&writer, GAP_PARAGRAPH);
	}
	if (page)
		write_page(&writer, top, page_map_article(map));
	else
		node_walk(top, enter, leave, &writer);
	return without_empty_rows(out->str);
}
