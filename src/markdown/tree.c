#include "markdown/tree.h"

#include <string.h>

#include <md4c.h>

#include "base/file.h"
#include "base/text.h"

/*
 * A text past any of these limits is shown as it was written. A short one can reach
 * them too: a table's short rows are filled out, and a reference repeats its address.
 */
#define LONGEST_SOURCE (256 * KIB)
#define MOST_ADDRESS_BYTES (256 * KIB)
#define MOST_NODES 50000
#define DEEPEST 40

typedef struct {
	const char *source, *end;
	MarkdownNode *open;
	int depth, nodes;
	size_t address_bytes;
	bool has_text;
	MarkdownNode *new_item, *new_strike; /* until their first text has come */
	unsigned written;                    /* the number on the last numbered item */
} TreeBuilder;

static MarkdownNode *
add_node(MarkdownNode *parent, NodeType type)
{
	MarkdownNode *node = g_new(MarkdownNode, 1);
	*node = (MarkdownNode){ .type = type, .parent = parent };
	if (parent) {
		*(parent->last ? &parent->last->next : &parent->first) = node;
		parent->last = node;
	}
	return node;
}

static void
add_text(MarkdownNode *parent, const char *text, gssize size)
{
	if (!parent->last || parent->last->type != NODE_TEXT)
		add_node(parent, NODE_TEXT)->text = g_string_new(NULL);
	g_string_append_len(parent->last->text, text, size);
}

static void
free_children(MarkdownNode *node)
{
	while (node->first) {
		MarkdownNode *child = node->first;
		node->first = child->next;
		markdown_free(child);
	}
	node->last = NULL;
}

void
markdown_free(MarkdownNode *node)
{
	free_children(node);
	if (node->text)
		g_string_free(node->text, TRUE);
	g_free(node);
}

/* Both return what md4c takes: anything but 0 ends the parse. */
static int
open_node(TreeBuilder *builder, NodeType type)
{
	builder->open = add_node(builder->open, type);
	return ++builder->depth > DEEPEST || ++builder->nodes > MOST_NODES ? -1 : 0;
}

static int
close_node(TreeBuilder *builder)
{
	builder->open = builder->open->parent;
	builder->depth--;
	return 0;
}

static int
enter_block(MD_BLOCKTYPE type, void *detail, void *data)
{
	static const NodeType types[MD_BLOCK_TD + 1] = { [MD_BLOCK_QUOTE] = NODE_QUOTE,
		[MD_BLOCK_UL] = NODE_BULLETS,
		[MD_BLOCK_OL] = NODE_NUMBERS,
		[MD_BLOCK_LI] = NODE_ITEM,
		[MD_BLOCK_HR] = NODE_RULE,
		[MD_BLOCK_H] = NODE_HEADING,
		[MD_BLOCK_CODE] = NODE_LISTING,
		[MD_BLOCK_P] = NODE_PARAGRAPH,
		[MD_BLOCK_TABLE] = NODE_TABLE,
		[MD_BLOCK_TR] = NODE_ROW,
		[MD_BLOCK_TH] = NODE_HEAD_CELL,
		[MD_BLOCK_TD] = NODE_CELL };
	TreeBuilder *builder = data;
	if (type == MD_BLOCK_THEAD || type == MD_BLOCK_TBODY)
		return 0;
	const MarkdownNode *list = builder->open, *before = list->last;
	int status = open_node(builder, type <= MD_BLOCK_TD ? types[type] : NODE_GROUP);
	MarkdownNode *node = builder->open;
	if (type == MD_BLOCK_OL)
		node->number = ((const MD_BLOCK_OL_DETAIL *)detail)->start;
	if (type == MD_BLOCK_LI && list->type == NODE_NUMBERS) {
		node->number = before ? before->number + 1 : list->number;
		builder->new_item = node;
	}
	if (type == MD_BLOCK_TH || type == MD_BLOCK_TD)
		node->right =
		    ((const MD_BLOCK_TD_DETAIL *)detail)->align == MD_ALIGN_RIGHT;
	return status;
}

static int
leave_block(MD_BLOCKTYPE type, G_GNUC_UNUSED void *detail, void *data)
{
	TreeBuilder *builder = data;
	builder->new_item = NULL;
	return type == MD_BLOCK_THEAD || type == MD_BLOCK_TBODY ? 0 : close_node(builder);
}

static int
enter_span(MD_SPANTYPE type, G_GNUC_UNUSED void *detail, void *data)
{
	TreeBuilder *builder = data;
	int status = open_node(builder,
	    type == MD_SPAN_EM           ? NODE_ITALIC
	        : type == MD_SPAN_STRONG ? NODE_BOLD
	        : type == MD_SPAN_CODE   ? NODE_CODE
	        : type == MD_SPAN_DEL    ? NODE_STRIKE
	                                 : NODE_GROUP);
	if (type == MD_SPAN_DEL)
		builder->new_strike = builder->open;
	return status;
}

/* Follows a link's label with its address, unless the label is that address. */
static void
add_address(MarkdownNode *label, const MD_ATTRIBUTE *target)
{
	g_autoptr(GString) written = g_string_new_len(target->text, target->size);
	g_string_replace(written, "&amp;", "&", 0);
	const MarkdownNode *only = label->first == label->last ? label->first : NULL;
	bool bare =
	    !label->first || (only && only->text && g_string_equal(only->text, written));
	bool spelt_out = only && only->text &&
	    g_str_has_prefix(written->str, "mailto:") &&
	    g_str_equal(written->str + strlen("mailto:"), only->text->str);
	if (!written->len || spelt_out)
		return;
	if (bare)
		free_children(label);
	else
		add_text(label, " (", -1);

	g_autofree char *address = g_uri_escape_string(written->str,
	    G_URI_RESERVED_CHARS_GENERIC_DELIMITERS
	        G_URI_RESERVED_CHARS_SUBCOMPONENT_DELIMITERS "%",
	    FALSE);
	if (text_is_among(g_uri_peek_scheme(address) ?: "", "http https mailto"))
		add_node(label, NODE_LINK)->text = g_string_new(address);
	else
		add_text(label, written->str, -1);
	if (!bare)
		add_text(label, ")", -1);
}

static int
leave_span(MD_SPANTYPE type, void *detail, void *data)
{
	TreeBuilder *builder = data;
	if (type == MD_SPAN_A || type == MD_SPAN_IMG) {
		const MD_ATTRIBUTE *target = type == MD_SPAN_A
		    ? &((const MD_SPAN_A_DETAIL *)detail)->href
		    : &((const MD_SPAN_IMG_DETAIL *)detail)->src;
		builder->address_bytes += target->size;
		if (builder->address_bytes > MOST_ADDRESS_BYTES)
			return -1;
		add_address(builder->open, target);
	}
	if (type == MD_SPAN_DEL && builder->open->type == NODE_GROUP)
		add_text(builder->open, "~", -1);
	builder->has_text |= builder->open->first != NULL;
	builder->new_strike = NULL;
	return close_node(builder);
}

/* Where the markup and blanks before a piece of text begin. */
static const char *
skip_back(const TreeBuilder *builder, const char *text, const char *characters)
{
	while (text > builder->source && strchr(characters, text[-1]))
		text--;
	return text;
}

/* Markdown renumbers "2." and "5." as 2 and 3, but a model means what it writes. */
static void
keep_number(TreeBuilder *builder, MarkdownNode *item, const char *text)
{
	const char *mark = skip_back(builder, text, "*_~`[!< \t");
	if (mark == builder->source || !strchr(".)", mark[-1]))
		return;
	unsigned written =
	    g_ascii_strtoull(skip_back(builder, mark - 1, G_CSET_DIGITS), NULL, 10);
	if (written != builder->written)
		item->number = written;
	builder->written = written;
}

/* md4c strikes out between single tildes too, as in "~5 to ~10" and "~/a or ~/b". */
static void
keep_single_tilde(const TreeBuilder *builder, MarkdownNode *strike, const char *text)
{
	const char *inside = skip_back(builder, text, "*_`[!<");
	if (inside - skip_back(builder, inside, "~") != 1)
		return;
	strike->type = NODE_GROUP;
	MarkdownNode *tilde = add_node(NULL, NODE_TEXT);
	*tilde = (MarkdownNode){ NODE_TEXT, g_string_new("~"), .parent = strike,
		.next = strike->first };
	strike->first = tilde;
	strike->last = strike->last ?: tilde;
}

/* Other entities stay as they are written, so none can hide a character. */
static const char *
decode_entity(const char *text, size_t size)
{
	static const char *const entities[][2] = { { "&amp;", "&" }, { "&lt;", "<" },
		{ "&gt;", ">" }, { "&quot;", "\"" }, { "&#39;", "'" },
		{ "&nbsp;", " " } };
	for (size_t i = 0; i < G_N_ELEMENTS(entities); i++)
		if (strncmp(entities[i][0], text, size) == 0)
			return entities[i][1];
	return NULL;
}

static int
on_text(MD_TEXTTYPE type, const char *text, MD_SIZE size, void *data)
{
	TreeBuilder *builder = data;
	bool in_source = (guintptr)text >= (guintptr)builder->source &&
	    (guintptr)text < (guintptr)builder->end;
	if (builder->new_item && in_source)
		keep_number(builder, builder->new_item, text);
	if (builder->new_strike && in_source)
		keep_single_tilde(builder, builder->new_strike, text);
	builder->new_item = builder->new_strike = NULL;
	builder->has_text = true;

	const char *decoded = type == MD_TEXT_ENTITY ? decode_entity(text, size) : NULL;
	add_text(builder->open, decoded ?: text, decoded ? -1 : (gssize)size);
	return 0;
}

MarkdownNode *
markdown_parse(const char *source)
{
	static const MD_PARSER parser = {
		.flags = MD_FLAG_NOHTML | MD_FLAG_TABLES | MD_FLAG_STRIKETHROUGH |
		    MD_FLAG_PERMISSIVEURLAUTOLINKS,
		.enter_block = enter_block,
		.leave_block = leave_block,
		.enter_span = enter_span,
		.leave_span = leave_span,
		.text = on_text,
	};
	g_autofree char *plain = text_plain(source);
	size_t size = strlen(plain);
	MarkdownNode *root = add_node(NULL, NODE_GROUP);
	TreeBuilder builder = { .source = plain, .end = plain + size, .open = root };
	if (size > LONGEST_SOURCE || md_parse(plain, size, &parser, &builder) != 0 ||
	    !builder.has_text) {
		free_children(root);
		add_text(add_node(root, NODE_PARAGRAPH), plain, -1);
	}
	return root;
}
