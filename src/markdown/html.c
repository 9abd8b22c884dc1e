#include "markdown/html.h"

#include "markdown/tree.h"

static const char *const tags[NODE_TEXT + 1] = {
	[NODE_PARAGRAPH] = "p",
	[NODE_HEADING] = "h3",
	[NODE_QUOTE] = "blockquote",
	[NODE_BULLETS] = "ul",
	[NODE_NUMBERS] = "ol",
	[NODE_ITEM] = "li",
	[NODE_RULE] = "hr",
	[NODE_LISTING] = "pre",
	[NODE_TABLE] = "table",
	[NODE_ROW] = "tr",
	[NODE_HEAD_CELL] = "th",
	[NODE_CELL] = "td",
	[NODE_BOLD] = "strong",
	[NODE_ITALIC] = "em",
	[NODE_STRIKE] = "del",
	[NODE_CODE] = "code",
	[NODE_LINK] = "a",
};

static void
append_node(GString *out, const MarkdownNode *node)
{
	const char *tag = tags[node->type];
	g_autofree char *text =
	    g_markup_escape_text(node->text ? node->text->str : "", -1);
	if (node->type == NODE_LINK)
		g_string_append_printf(
		    out, "<a href=\"%s\" rel=\"noreferrer\" target=\"_blank\">", text);
	else if (node->type == NODE_ITEM && node->parent->type == NODE_NUMBERS)
		g_string_append_printf(out, "<li value=\"%u\">", node->number);
	else if (tag)
		g_string_append_printf(
		    out, "<%s%s>", tag, node->right ? " class=\"right\"" : "");

	g_string_append(out, text);
	for (const MarkdownNode *child = node->first; child; child = child->next)
		append_node(out, child);
	if (tag && node->type != NODE_RULE)
		g_string_append_printf(out, "</%s>", tag);
}

void
markdown_append_html(GString *out, const char *source)
{
	g_autoptr(MarkdownNode) root = markdown_parse(source);
	append_node(out, root);
}
