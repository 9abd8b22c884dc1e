#include "web/page.h"

#include <string.h>

#include "base/text.h"

static void
add_header(Markup *html, const json_t *view)
{
	markup_add(html, "<header>\n<a class=\"brand\" href=\"./\">nightdesk</a>\n");
	markup_text(html, "span", "desk", field_str(view, "desk"));
	if (field_bool(view, "owner"))
		markup_add(html,
		    "<nav><a href=\"thread?name=main#end\">Chat</a> <a href=\"timers\">Timers</a> "
		    "<a href=\"memory\">Memory</a></nav>\n");
	markup_add(html, "</header>\n");
}

char *
page_render(PagePart *part, const json_t *view, GTimeZone *zone, Time now)
{
	Markup *html = &(Markup){ g_string_new(NULL), zone, now };
	g_autofree char *data = json_to_text(view);
	g_autofree char *digest = text_digest(data, strlen(data));
	markup_add(html,
	    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	    "<meta name=\"color-scheme\" content=\"light dark\">\n"
	    "<link rel=\"icon\" href=\"icon.svg\">\n<link rel=\"stylesheet\" href=\"page.css\">\n"
	    "<script defer src=\"page.js\"></script>\n<script defer src=\"live.js\"></script>\n<title>");
	if (field_int(view, "waiting"))
		markup_add(html, "(%d) ", (int)field_int(view, "waiting"));
	markup_add(html, "%s</title>\n", field_str(view, "title") ?: "nightdesk");
	add_header(html, view);

	markup_add(html, "<main data-digest=\"%s\">\n",
	    part == page_notice || part == page_memory ? "" : digest);
	markup_text(html, "p", "said", field_str(view, "said"));
	part(html, view);
	markup_add(html,
	    "</main>\n<a id=\"news\" href=\"%s\" hidden>Something has changed. Show it</a>\n",
	    part == page_home ? "./" : "");
	if (field_str(view, "person"))
		markup_add(html,
		    "<footer><form method=\"post\" action=\"leave\">Signed in as %s "
		    "<button class=\"quiet\">Sign out</button></form></footer>\n",
		    field_str(view, "person"));
	return g_string_free(html->out, FALSE);
}

void
page_notice(Markup *html, const json_t *view)
{
	if (field_str(view, "person"))
		markup_add(html, "<p><a href=\"./\">Back to the desk</a></p>\n");
}

static void
add_message(Markup *html, const json_t *message)
{
	const char *thread = field_str(message, "thread") ?: "main";
	markup_add(html, "<article class=\"message %s\">\n<div class=\"meta\">\n",
	    field_str(message, "folder"));
	markup_thread(html, thread);
	if (field_is(message, "priority", "high"))
		markup_badge(html, "bad", "urgent");
	if (field_is(message, "kind", "notice"))
		markup_badge(html, "", "notice");
	if (field_is(message, "folder", "queue"))
		markup_badge(html, "warn", "not delivered yet");
	if (field_is(message, "folder", "dead"))
		markup_badge(html, "bad", "could not be delivered");
	markup_time(html, "", field_str(message, "time"));
	markup_add(html, "</div>\n");

	g_autofree char *did = strings_join(json_object_get(message, "did"), " · ");
	page_add_message_body(html, message);
	markup_add(html, "<details><summary><span>Reply</span>\n");
	markup_text(html, "small", "did", did);
	markup_add(html, "</summary>\n");
	markup_reply_box(html, thread, field_str(message, "id"));
	markup_add(html, "</details>\n</article>\n");
}

static bool
is_in_talk(const json_t *view, const json_t *message)
{
	const json_t *records = json_object_get(json_object_get(view, "talk"), "records");
	for (size_t i = 0; i < json_array_size(records); i++)
		if (field_is(json_array_get(records, i), "id", field_str(message, "id")))
			return !field_is(message, "folder", "dead") &&
			    !field_is(message, "folder", "queue");
	return false;
}

static void
add_messages(Markup *html, const json_t *view)
{
	const json_t *messages = json_object_get(view, "messages");
	markup_add(html,
	    "<section id=\"messages\" data-part>\n<div class=\"heading\"><h2>Other messages</h2>\n");
	g_autoptr(json_t) unread = json_array();
	for (size_t i = 0; i < json_array_size(messages); i++)
		if (field_is(json_array_get(messages, i), "folder", "new"))
			strings_add(unread, field_str(json_array_get(messages, i), "id"));
	g_autofree char *ids = strings_join(unread, " ");
	if (*ids)
		markup_add(html,
		    "<form method=\"post\" action=\"read\"><button class=\"quiet\" name=\"ids\" "
		    "value=\"%s\">Mark as read</button></form>\n",
		    ids);
	markup_add(html, "</div>\n<div class=\"card list\">\n");
	size_t before = html->out->len;
	for (size_t i = 0; i < json_array_size(messages); i++)
		if (!is_in_talk(view, json_array_get(messages, i)))
			add_message(html, json_array_get(messages, i));
	if (html->out->len == before)
		markup_add(html, "<p class=\"empty\">There are none.</p>\n");
	markup_add(html, "</div>\n</section>\n");
}

static void
add_active(Markup *html, const json_t *thread)
{
	markup_add(html, "<li><div class=\"meta\">\n");
	markup_thread(html, field_str(thread, "name"));
	markup_state(html, field_str(thread, "state"));
	if (field_str(thread, "until"))
		markup_time(html, "until ", field_str(thread, "until"));
	else
		markup_time(html, "", field_str(thread, "since"));
	markup_add(html, "</div>\n");
	markup_text(
	    html, "small", "", field_str(thread, "reason") ?: field_str(thread, "key"));
}

static void
add_run(Markup *html, const json_t *run)
{
	const char *subject = field_str(run, "subject") ?: "";
	const char *how = g_strrstr(subject, ": ");
	markup_add(html, "<li><div class=\"meta\">\n");
	markup_thread(html, field_str(run, "thread"));
	markup_text(html, "span", "", how ? how + 2 : subject);
	markup_time(html, "", field_str(run, "time"));
	markup_add(html, "</div>\n");
}

static void
add_threads(Markup *html, const json_t *view)
{
	const json_t *active =
	    json_object_get(json_object_get(view, "overview"), "threads");
	const json_t *runs = json_object_get(view, "runs");
	g_autoptr(json_t) shown = json_array();
	markup_add(html,
	    "<section id=\"threads\">\n<div class=\"heading\"><h2>Threads</h2></div>\n<ul class=\"card list\">\n");
	for (size_t i = 0; i < json_array_size(active); i++) {
		strings_add(shown, field_str(json_array_get(active, i), "name"));
		add_active(html, json_array_get(active, i));
	}
	for (size_t i = 0; i < json_array_size(runs); i++) {
		const char *name = field_str(json_array_get(runs, i), "thread");
		if (!strings_have(shown, name))
			add_run(html, json_array_get(runs, i));
		strings_add(shown, name);
	}
	if (!json_array_size(shown))
		markup_add(html, "<li class=\"empty\">Nothing has run yet.\n");
	markup_add(html, "</ul>\n</section>\n");
}

static void
add_timers(Markup *html, const json_t *timers)
{
	if (!json_array_size(timers))
		return;
	markup_add(html,
	    "<section id=\"timers\">\n<div class=\"heading\"><h2>Coming up</h2></div>\n<ul class=\"card list\">\n");
	for (size_t i = 0; i < json_array_size(timers); i++) {
		markup_add(html, "<li class=\"meta\">\n");
		markup_text(
		    html, "span", "name", field_str(json_array_get(timers, i), "name"));
		markup_time(html, "", field_str(json_array_get(timers, i), "next"));
	}
	markup_add(html, "</ul>\n</section>\n");
}

void
page_home(Markup *html, const json_t *view)
{
	const json_t *overview = json_object_get(view, "overview");
	const json_t *problems = json_object_get(overview, "problems");
	if (!overview) {
		page_requests(html, view);
		return;
	}
	markup_add(html, "<div id=\"problems\" data-part>\n");
	for (size_t i = 0; i < json_array_size(problems); i++)
		markup_text(
		    html, "p", "problem", json_string_value(json_array_get(problems, i)));
	markup_add(html, "</div>\n<div class=\"columns\">\n<div>\n");
	page_requests(html, view);
	markup_add(
	    html, "<section>\n<div class=\"heading\"><h2>Conversation</h2></div>\n");
	page_add_conversation(html, view, true);
	markup_add(html, "</section>\n");
	add_messages(html, view);
	markup_add(html, "</div>\n<div id=\"side\" data-part>\n");
	page_spend(html, view);
	add_threads(html, view);
	add_timers(html, json_object_get(overview, "timers"));
	markup_add(html, "</div>\n</div>\n");
}
