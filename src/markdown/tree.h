/*
 * tree.h - the model's Markdown, parsed by md4c into what is safe to show.
 *
 * The rules are applied here, once, for every renderer: HTML is text, an image is a link,
 * and a link is its label followed by its address. So nothing is fetched unasked, and no
 * label can hide where a link leads.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

typedef enum {
	NODE_GROUP, /* only holds its children */
	/* Blocks. */
	NODE_PARAGRAPH,
	NODE_HEADING,
	NODE_QUOTE,
	NODE_BULLETS,
	NODE_NUMBERS,
	NODE_ITEM,
	NODE_RULE,
	NODE_LISTING,
	NODE_TABLE,
	NODE_ROW,
	NODE_HEAD_CELL,
	NODE_CELL,
	/* Within a block. */
	NODE_BOLD,
	NODE_ITALIC,
	NODE_STRIKE,
	NODE_CODE,
	NODE_LINK, /* text is an http, https or mailto address, in ASCII */
	NODE_TEXT,
} NodeType;

typedef struct MarkdownNode {
	NodeType type;
	GString *text;   /* of NODE_TEXT and NODE_LINK, which have no children */
	unsigned number; /* of an item of NODE_NUMBERS */
	bool right;      /* a cell is aligned to the right */
	struct MarkdownNode *parent, *first, *last, *next;
} MarkdownNode;

/* source is UTF-8. The tree is shallow enough to walk by recursion. */
MarkdownNode *markdown_parse(const char *source);
void markdown_free(MarkdownNode *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MarkdownNode, markdown_free)
