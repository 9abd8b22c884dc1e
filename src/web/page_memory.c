/*
 * page_memory.c - the files in memory/, and one of them with its history.
 *
 * A note is shown as it is written, since some of it may be outside content.
 */
#include "base/text.h"
#include "web/page.h"

#define LONGEST_NOTE 200000
#define LONGEST_DIFF 20000

static void
add_link(Markup *html, const char *path, const char *label)
{
	g_autofree char *escaped = g_uri_escape_string(path, "/", FALSE);
	markup_add(
	    html, "<a class=\"thread\" href=\"memory?path=%s\">%s</a>\n", escaped, label);
}

static void
add_heading(Markup *html, const json_t *view)
{
	g_auto(GStrv) names = g_strsplit(field_str(view, "path"), "/", -1);
	g_autoptr(GString) path = g_string_new(NULL);
	markup_add(html, "<div class=\"heading\"><h1 class=\"crumbs\">\n");
	for (char **name = names; *name; name++) {
		g_string_append_printf(path, "%s%s", path->len ? "/" : "", *name);
		if (name[1])
			add_link(html, path->str, *name);
		markup_add(html, "%s\n", name[1] ? "/" : *name);
	}
	markup_add(html, "</h1>\n");
	if (field_bool(view, "stamped"))
		markup_badge(html, "warn", "outside content");
	markup_add(html, "</div>\n");
}

static void
add_entries(Markup *html, const json_t *view)
{
	const json_t *entries = json_object_get(view, "entries");
	markup_add(html, "<ul class=\"card list\">\n");
	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);
		markup_add(html, "<li class=\"meta\">\n");
		add_link(html, field_str(entry, "path"), field_str(entry, "name"));
		markup_time(html, "", field_str(entry, "time"));
	}
	if (!json_array_size(entries))
		markup_add(html, "<li class=\"empty\">Nothing is here yet.\n");
	markup_add(html, "</ul>\n");
}

static void
add_diff(Markup *html, const char *diff)
{
	g_autofree char *clipped = g_strchomp(text_clip(diff, LONGEST_DIFF, NULL));
	g_auto(GStrv) lines = g_strsplit(clipped, "\n", -1);
	markup_add(html, "<pre class=\"diff\">");
	for (char **line = lines; *line; line++)
		markup_add(html, "<span class=\"%s\">%s\n</span>",
		    **line == '+'       ? "good"
		        : **line == '-' ? "bad"
		                        : "",
		    *line);
	markup_add(html, "</pre>\n");
}

static void
add_history(Markup *html, const json_t *view)
{
	const json_t *changes = json_object_get(view, "changes");
	markup_add(html,
	    "<div class=\"heading\"><h2>History</h2></div>\n<ul class=\"card list\">\n");
	for (size_t i = 0; i < json_array_size(changes); i++) {
		const json_t *change = json_array_get(changes, i);
		markup_add(html, "<li class=\"change\"><div class=\"meta\">\n");
		markup_text(html, "b", "", field_str(change, "author"));
		markup_thread(html, field_str(change, "thread"));
		markup_text(html, "span", "", field_str(change, "subject"));
		markup_time(html, "", field_str(change, "time"));
		markup_add(html, "</div>\n");
		add_diff(html, field_str(change, "diff") ?: "");
	}
	if (!json_array_size(changes))
		markup_add(html, "<li class=\"empty\">No change is recorded%s.\n",
		    field_str(view, "next") ? " lately" : "");
	markup_add(html, "</ul>\n");
}

void
page_memory(Markup *html, const json_t *view)
{
	markup_add(html, "<section>\n");
	add_heading(html, view);
	if (json_object_get(view, "entries")) {
		add_entries(html, view);
	} else {
		g_autofree char *text =
		    text_clip(field_str(view, "text"), LONGEST_NOTE, NULL);
		markup_text(html, "pre", "card note", text);
		add_history(html, view);
	}
	g_autofree char *path = g_uri_escape_string(field_str(view, "path"), "/", FALSE);
	if (field_str(view, "next"))
		markup_add(html,
		    "<p class=\"more\"><a href=\"memory?path=%s&amp;from=%s\">More</a></p>\n",
		    path, field_str(view, "next"));
	markup_add(html, "</section>\n");
}
