/*
 * page_timeline.c - a thread's records, in order.
 */
#include "base/text.h"
#include "web/page.h"

#define MAX_RECORDS 400
#define LONGEST_TEXT 6000

static void
open_entry(Markup *html, const json_t *record, const char *class, const char *title)
{
	markup_add(
	    html, "<li class=\"%s\"><div class=\"meta\"><b>%s</b>\n", class, title);
	markup_text(html, "code", "", field_str(record, "tool"));
	if (field_bool(record, "tainted"))
		markup_badge(html, "warn", "outside content");
	if (field_bool(record, "error"))
		markup_badge(html, "bad", "error");
	markup_time(html, "", field_str(record, "at"));
	markup_add(html, "</div>\n");
}

static void
add_text(Markup *html, const char *tag, const char *text)
{
	g_autofree char *clipped = text_clip(text ?: "", LONGEST_TEXT, NULL);
	markup_text(html, tag, "prose", clipped);
}

static void
add_input(Markup *html, const json_t *record)
{
	const json_t *events = json_object_get(record, "events");
	const json_t *words = json_object_get(record, "owner");
	bool spoken = json_array_size(words) &&
	    json_array_size(words) == json_array_size(events) &&
	    field_bool(json_array_get(events, 0), "message") &&
	    !field_bool(record, "tainted");
	g_autofree char *said = strings_join(words, "\n\n");
	open_entry(html, record, spoken ? "said-by-owner" : "event",
	    spoken       ? "You"
	        : events ? "Event"
	                 : "nightdesk");
	add_text(html, spoken ? "p" : "pre", spoken ? said : field_str(record, "text"));
}

/* Closing text that became a message is shown once, as that. */
static void
add_reply(Markup *html, const json_t *record, const json_t *next)
{
	const json_t *calls = json_object_get(record, "calls");
	if (!json_array_size(calls) &&
	    (field_is(next, "kind", "reply") || text_is_blank(field_str(record, "text"))))
		return;
	open_entry(html, record, "step", "Model");
	add_text(html, "p", field_str(record, "text"));
	for (size_t i = 0; i < json_array_size(calls); i++) {
		const json_t *call = json_array_get(calls, i);
		g_autofree char *args = json_to_text(json_object_get(call, "args"));
		markup_add(html, "<details><summary>calls <code>%s</code></summary>\n",
		    field_str(call, "name") ?: "");
		add_text(html, "pre", args);
		markup_add(html, "</details>\n");
	}
}

static void
add_state(Markup *html, const json_t *record)
{
	if (!field_str(record, "to") || field_is(record, "to", "running") ||
	    (field_is(record, "to", "queued") && !field_str(record, "reason")))
		return;
	markup_add(html, "<li class=\"state\"><div class=\"meta\">\n");
	markup_state(html, field_str(record, "to"));
	markup_text(html, "span", "", field_str(record, "reason"));
	markup_time(html, "", field_str(record, "at"));
	markup_add(html, "</div>\n");
}

/* The result of a successful send is hidden, since the message itself is shown. */
static bool
is_receipt(const json_t *record)
{
	return field_is(record, "tool", "send") && !field_bool(record, "error");
}

static void
add_record(Markup *html, const json_t *record, const json_t *next)
{
	if (field_is(record, "type", "input")) {
		add_input(html, record);
	} else if (field_is(record, "type", "reply")) {
		add_reply(html, record, next);
	} else if (field_is(record, "type", "state")) {
		add_state(html, record);
	} else if (field_is(record, "type", "message")) {
		if (field_is(record, "kind", "request"))
			return;
		open_entry(html, record, "said-by-desk", "Desk");
		add_text(html, "p", field_str(record, "text"));
		page_add_saw(html, record);
	} else if (field_str(record, "text") && !is_receipt(record)) {
		g_autofree char *title = g_strdup(field_str(record, "type"));
		*title = g_ascii_toupper(*title);
		open_entry(html, record, "step", title);
		add_text(html, "pre", field_str(record, "text"));
	}
}

void
page_timeline(Markup *html, const json_t *view)
{
	const json_t *records = json_object_get(view, "records");
	size_t count = json_array_size(records), first = count - MIN(count, MAX_RECORDS);
	markup_add(html,
	    "<section class=\"timeline\">\n<div class=\"heading\"><h1>%s</h1></div>\n",
	    field_str(view, "thread"));
	if (first || !field_bool(view, "whole"))
		markup_add(html,
		    "<p class=\"more\">For what came before, use <code>nightdesk show</code>.</p>\n");
	markup_add(html, "<ol>\n");
	for (size_t i = first; i < count; i++)
		add_record(
		    html, json_array_get(records, i), json_array_get(records, i + 1));
	if (field_is(view, "state", "running") || field_is(view, "state", "queued")) {
		markup_add(html, "<li class=\"state\">\n");
		markup_state(html, field_str(view, "state"));
	}
	markup_add(html,
	    "</ol>\n<div id=\"live\" data-thread=\"%s\"></div>\n<div id=\"end\">\n",
	    field_str(view, "thread"));
	markup_reply_box(html, field_str(view, "thread"), "Write to this thread");
	markup_add(html, "</div>\n</section>\n");
}
