/*
 * page_timers.c - every timer: what it is for, when it fires, and how it last went.
 */
#include "base/text.h"
#include "web/page.h"

static void
add_timer(Markup *html, const json_t *timer)
{
	const char *outcome = field_str(timer, "outcome");
	g_autofree char *text = text_clip(field_str(timer, "text") ?: "", 600, NULL);
	markup_add(html, "<li class=\"change\"><div class=\"meta\">\n");
	markup_text(html, "span", "name", field_str(timer, "name"));
	markup_text(html, "span", "", field_str(timer, "schedule"));
	if (field_bool(timer, "paused"))
		markup_badge(html, "warn", "paused");
	if (field_bool(timer, "tainted"))
		markup_badge(html, "warn", "after outside content");
	markup_time(html, "next ", field_str(timer, "next"));
	markup_add(html, "</div>\n");
	markup_text(html, "p", "prose", text);
	if (!outcome)
		return;
	markup_add(html, "<div class=\"meta\">Last time\n");
	markup_state(html, outcome);
	markup_text(html, "span", "", field_str(timer, "reason"));
	markup_thread(html, field_str(timer, "thread"));
	markup_time(html, "", field_str(timer, "last"));
	markup_add(html, "</div>\n");
}

void
page_timers(Markup *html, const json_t *view)
{
	const json_t *timers = json_object_get(view, "timers");
	markup_add(html,
	    "<section id=\"timers\" data-part>\n<div class=\"heading\"><h1>Timers</h1></div>\n<ul class=\"card list\">\n");
	for (size_t i = 0; i < json_array_size(timers); i++)
		add_timer(html, json_array_get(timers, i));
	if (!json_array_size(timers))
		markup_add(html,
		    "<li class=\"empty\">There is none. Ask the agent for a reminder.\n");
	markup_add(html, "</ul>\n");
	if (!field_bool(view, "whole"))
		markup_add(html,
		    "<p class=\"more\">For the rest, use <code>nightdesk timers</code>.</p>\n");
	markup_add(html, "</section>\n");
}
