#include "markdown/styled.h"

#include <string.h>

#include "base/text.h"
#include "markdown/tree.h"

/* A wider cell sticks out of its column, so that one cell cannot widen every row. */
#define WIDEST_COLUMN 40

StyledText *
styled_new(const char *text)
{
	StyledText *styled = g_new(StyledText, 1);
	*styled = (StyledText){ g_string_new(NULL), g_string_new(NULL) };
	styled_append(styled, text, 0);
	return styled;
}

void
styled_free(StyledText *styled)
{
	g_string_free(styled->text, TRUE);
	g_string_free(styled->styles, TRUE);
	g_free(styled);
}

void
styled_append(StyledText *styled, const char *text, unsigned styles)
{
	size_t start = styled->text->len;
	g_string_append(styled->text, text);
	g_string_set_size(styled->styles, styled->text->len);
	memset(styled->styles->str + start, (int)styles, styled->text->len - start);
}

void
styled_append_slice(StyledText *styled, const StyledText *from, size_t start, size_t size)
{
	g_string_append_len(styled->text, from->text->str + start, (gssize)size);
	g_string_append_len(styled->styles, from->styles->str + start, (gssize)size);
}

void
styled_wrap(StyledText *styled, size_t width)
{
	char *text = styled->text->str;
	for (size_t at = 0, used = 0; text[at];) {
		size_t end = at + 1;
		while (text[end] && text[end] != '\n' &&
		    (text[end] != ' ' ||
		        styled->styles->str[end] & (TEXT_CODE | TEXT_LISTING)))
			end++;
		/* A word comes with the space or line end before it. */
		g_autofree char *word = g_strndup(text + at, end - at);
		size_t columns = text_width(word);
		if (text[at] == ' ' && used + columns > width && columns <= width)
			text[at] = '\n';
		used = text[at] == '\n' ? columns - 1 : used + columns;
		at = end;
	}
}

size_t
styled_run_end(const StyledText *styled, size_t start, unsigned mask)
{
	const char *styles = styled->styles->str;
	size_t end = start;
	while (end < styled->styles->len && !((styles[end] ^ styles[start]) & mask))
		end++;
	return end;
}

char *
styled_render(const StyledText *styled, StyledWrite *write)
{
	GString *out = g_string_new(NULL);
	for (size_t start = 0, end; start < styled->text->len; start = end) {
		end = styled_run_end(styled, start, TEXT_ANY_STYLE);
		g_autofree char *run = g_strndup(styled->text->str + start, end - start);
		write(out, run, styled->styles->str[start]);
	}
	return g_string_free(out, FALSE);
}

void
styled_write_ansi(GString *out, const char *text, unsigned styles)
{
	/* In the order of TextStyle. */
	static const int codes[] = { 1, 3, 9, 4, 36, 36 };
	for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
		if (styles & 1U << i)
			g_string_append_printf(out, "\033[%dm", codes[i]);
	g_string_append(g_string_append(out, text), styles ? "\033[0m" : "");
}

void
styled_write_plain(GString *out, const char *text, unsigned styles)
{
	const char *mark = styles & TEXT_STRIKE ? "~~" : "";
	g_string_append_printf(out, "%s%s%s", mark, text, mark);
}

/* Where a tree is being laid out. */
typedef struct {
	StyledText *out;
	GString *margin; /* starts each line, within lists and quotes */
	int breaks;      /* line ends that are due before any further text */
	bool at_start; /* of the text, an item or a quote, where a block needs no break */
} TextLayout;

static void lay_out(TextLayout *layout, const MarkdownNode *node, unsigned styles);

static void
ask_for_breaks(TextLayout *layout, int count)
{
	if (!layout->at_start)
		layout->breaks = MAX(layout->breaks, count);
}

static void
put(TextLayout *layout, const char *text, unsigned styles)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	for (char **line = lines; *line; line++) {
		layout->breaks += line != lines;
		if (!**line)
			continue;
		/* What lies between two lines of a listing belongs to it. */
		const GString *before = layout->out->styles;
		unsigned between = line != lines && before->len
		    ? styles & before->str[before->len - 1] & TEXT_LISTING
		    : 0;
		for (; layout->breaks; layout->breaks--) {
			styled_append(layout->out, "\n", between);
			if (layout->breaks == 1)
				styled_append(layout->out, layout->margin->str,
				    styles & TEXT_LISTING);
		}
		styled_append(layout->out, *line, styles);
		layout->at_start = false;
	}
}

static void
lay_out_children(TextLayout *layout, const MarkdownNode *node, unsigned styles)
{
	for (const MarkdownNode *child = node->first; child; child = child->next)
		lay_out(layout, child, styles);
}

/* An item or a quote: mark goes before its first line, and margin before the others. */
static void
lay_out_indented(
    TextLayout *layout, const MarkdownNode *node, const char *mark, const char *margin)
{
	size_t outer = layout->margin->len;
	put(layout, mark, 0);
	layout->at_start = true;
	g_string_append(layout->margin, margin);
	lay_out_children(layout, node, 0);
	g_string_truncate(layout->margin, outer);
	layout->at_start = false;
}

static void
lay_out_item(TextLayout *layout, const MarkdownNode *item)
{
	g_autofree char *mark = item->parent->type == NODE_NUMBERS
	    ? g_strdup_printf("%u. ", item->number)
	    : g_strdup("• ");
	g_autofree char *margin = g_strnfill(text_width(mark), ' ');
	if (item != item->parent->first)
		layout->breaks = 1;
	lay_out_indented(layout, item, mark, margin);
}

static StyledText *
lay_out_alone(const MarkdownNode *node)
{
	g_autoptr(GString) margin = g_string_new(NULL);
	TextLayout layout = { styled_new(""), margin, 0, true };
	lay_out_children(&layout, node, 0);
	return layout.out;
}

static char *
cell_text(const MarkdownNode *cell)
{
	g_autoptr(StyledText) styled = lay_out_alone(cell);
	return styled_render(styled, styled_write_plain);
}

static GArray *
measure_columns(const MarkdownNode *table)
{
	GArray *widths = g_array_new(FALSE, TRUE, sizeof(int));
	for (const MarkdownNode *row = table->first; row; row = row->next) {
		guint column = 0;
		for (const MarkdownNode *cell = row->first; cell; cell = cell->next) {
			g_autofree char *text = cell_text(cell);
			g_array_set_size(widths, MAX(widths->len, column + 1));
			int *width = &g_array_index(widths, int, column++);
			*width = CLAMP((int)text_width(text), *width, WIDEST_COLUMN);
		}
	}
	return widths;
}

static void
lay_out_table(TextLayout *layout, const MarkdownNode *table)
{
	g_autoptr(GArray) widths = measure_columns(table);
	g_autoptr(GString) lines = g_string_new(NULL);
	for (const MarkdownNode *row = table->first; row; row = row->next) {
		g_autoptr(GString) line = g_string_new(NULL);
		guint column = 0;
		for (const MarkdownNode *cell = row->first; cell; cell = cell->next) {
			g_autofree char *text = cell_text(cell);
			int width = g_array_index(widths, int, column++);
			int gap = MAX(width - (int)text_width(text), 0);
			g_string_append_printf(line, "%*s%s%*s  ", cell->right ? gap : 0,
			    "", text, cell->right ? 0 : gap, "");
		}
		g_string_append_printf(lines, "%s\n", g_strchomp(line->str));
		for (guint i = 0; row == table->first && i < widths->len; i++) {
			g_autofree char *rule =
			    g_strnfill(g_array_index(widths, int, i), '-');
			g_string_append_printf(
			    lines, "%s%s", rule, i + 1 < widths->len ? "  " : "\n");
		}
	}
	put(layout, lines->str, TEXT_LISTING);
}

static void
lay_out_block(TextLayout *layout, const MarkdownNode *node)
{
	int breaks = node->parent->type == NODE_ITEM ? 1 : 2;
	ask_for_breaks(layout, breaks);
	if (node->type == NODE_QUOTE)
		lay_out_indented(layout, node, "│ ", "│ ");
	else if (node->type == NODE_TABLE)
		lay_out_table(layout, node);
	else if (node->type == NODE_RULE)
		put(layout, "————", 0);
	else
		lay_out_children(layout, node,
		    node->type == NODE_HEADING       ? TEXT_BOLD
		        : node->type == NODE_LISTING ? TEXT_LISTING
		                                     : 0);
	ask_for_breaks(layout, breaks);
}

static void
lay_out(TextLayout *layout, const MarkdownNode *node, unsigned styles)
{
	static const unsigned added[] = { [NODE_BOLD] = TEXT_BOLD,
		[NODE_ITALIC] = TEXT_ITALIC,
		[NODE_STRIKE] = TEXT_STRIKE,
		[NODE_CODE] = TEXT_CODE,
		[NODE_LINK] = TEXT_LINK,
		[NODE_TEXT] = 0 };
	if (node->text)
		put(layout, node->text->str, styles | added[node->type]);
	else if (node->type == NODE_ITEM)
		lay_out_item(layout, node);
	else if (node->type == NODE_GROUP || node->type >= NODE_BOLD)
		lay_out_children(layout, node, styles | added[node->type]);
	else
		lay_out_block(layout, node);
}

StyledText *
styled_from_markdown(const char *source)
{
	g_autoptr(MarkdownNode) root = markdown_parse(source);
	return lay_out_alone(root);
}
