#include "extract/links.h"

#include <string.h>

struct LinkList {
	char *page;
	GHashTable *numbers; /* by URL */
	GString *lines;
};

LinkList *
link_list_new(const char *page)
{
	LinkList links = { g_strdup(page),
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		g_string_new(NULL) };
	return g_memdup2(&links, sizeof links);
}

void
link_list_free(LinkList *links)
{
	g_free(links->page);
	g_hash_table_unref(links->numbers);
	g_string_free(links->lines, TRUE);
	g_free(links);
}

void
link_append(GString *out, LinkList *links, const char *url)
{
	if (!links || !g_str_has_prefix(url, "http")) {
		g_string_append_printf(out, " <%s>", url);
		return;
	}
	guint number = GPOINTER_TO_UINT(g_hash_table_lookup(links->numbers, url));
	if (!number) {
		number = g_hash_table_size(links->numbers) + 1;
		g_hash_table_insert(
		    links->numbers, g_strdup(url), GUINT_TO_POINTER(number));
		g_string_append_printf(links->lines, "%s<%s:%u> %s",
		    number > 1 ? "\n" : "", links->page, number, url);
	}
	g_string_append_printf(out, " <%s:%u>", links->page, number);
}

void
link_list_append(GString *out, const LinkList *links)
{
	if (links && links->lines->len)
		g_string_append(g_string_append(out, LINKS_HEADING), links->lines->str);
}

char *
link_find(const char *text, const char *reference)
{
	g_autofree char *start = g_strconcat("\n<", reference, "> ", NULL);
	const char *list = g_strrstr(text, LINKS_HEADING);
	const char *line = list ? strstr(list, start) : NULL;
	if (!line)
		return NULL;
	line += strlen(start);
	return g_strndup(line, strcspn(line, "\n"));
}
