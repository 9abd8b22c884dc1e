/*
 * page_conversation.c - a thread as a conversation.
 *
 * What the owner and the desk said stands open. The steps between are folded away.
 */
#include <string.h>

#include "base/kept.h"
#include "base/layout.h"
#include "base/message.h"
#include "base/text.h"
#include "web/page.h"

#define LONGEST_STEP 6000
#define LONGEST_MESSAGE 60000

static void
add_literal(Markup *html, const char *tag, const char *text, size_t most)
{
	g_autofree char *clipped = text_clip(text ?: "", most, NULL);
	markup_text(html, tag, "prose", clipped);
}

/* A picture is shown by its name; the server decides by its bytes whether it is one. */
static void
add_file(Markup *html, const char *path, const char *name)
{
	const char *dot = strrchr(name, '.');
	g_autofree char *escaped = g_uri_escape_string(path, NULL, FALSE);
	markup_add(html, "<a class=\"file\" href=\"file?path=%s\">", escaped);
	if (dot && text_is_among(dot + 1, "png jpg jpeg gif webp"))
		markup_add(html, "<img src=\"file?path=%s\" alt=\"\">", escaped);
	markup_add(html, "<span>%s</span></a>\n", name);
}

void
page_add_message_body(Markup *html, const json_t *message)
{
	const json_t *files = json_object_get(message, "files");
	g_autofree char *text =
	    text_clip(field_str(message, "text") ?: "", LONGEST_MESSAGE, NULL);
	if (field_bool(message, "markdown") || field_is(message, "format", "markdown"))
		markup_markdown(html, text);
	else
		markup_text(html, "p", "prose", text);
	for (size_t i = 0; i < json_array_size(files); i++) {
		const char *path = json_string_value(json_array_get(files, i)) ?: "";
		add_file(html, path, message_file_name(path));
	}
	g_autofree char *saw = strings_join(json_object_get(message, "saw"), "; ");
	markup_text(html, "p", "reason", saw);
}

static void
open_entry(Markup *html, const json_t *record, const char *class, const char *title)
{
	markup_add(
	    html, "<li class=\"%s\"><div class=\"meta\"><b>%s</b>\n", class, title);
	markup_text(html, "code", "", field_str(record, "tool"));
	if (field_bool(record, "tainted") && !g_str_equal(class, "mine"))
		markup_badge(html, "warn", "outside content");
	if (field_bool(record, "error"))
		markup_badge(html, "bad", "error");
	markup_time(html, "", field_str(record, "at"));
	markup_add(html, "</div>\n");
}

/* The attachments that a text names, but for the copies that are kept for the model. */
static json_t *
attachments_in(const char *text)
{
	json_t *paths = json_array();
	kept_find(text ?: "", paths);
	for (size_t i = json_array_size(paths); i-- > 0;) {
		const char *path = json_string_value(json_array_get(paths, i));
		if (g_str_has_prefix(path, MEDIA_DIR) ||
		    g_str_equal(kept_own_name(path), KEPT_WHOLE))
			json_array_remove(paths, i);
	}
	return paths;
}

/* Whether an input is nothing but messages of the owner's. */
static bool
is_from_owner(const json_t *record)
{
	const json_t *events = json_object_get(record, "events");
	for (size_t i = 0; i < json_array_size(events); i++)
		if (!field_bool(json_array_get(events, i), "message"))
			return false;
	g_autoptr(json_t) files = attachments_in(field_str(record, "text"));
	return json_array_size(events) &&
	    (json_array_size(json_object_get(record, "owner")) || json_array_size(files));
}

static void
add_owners(Markup *html, const json_t *record)
{
	const char *text = field_str(record, "text") ?: "";
	g_autofree char *words = strings_join(json_object_get(record, "owner"), "\n\n");
	g_autoptr(json_t) files = attachments_in(text);
	open_entry(html, record, "mine", "You");
	markup_add(html, "<div class=\"bubble\">\n");
	add_literal(html, "p", words, LONGEST_MESSAGE);
	for (size_t i = 0; i < json_array_size(files); i++) {
		const char *path = json_string_value(json_array_get(files, i));
		add_file(html, path, kept_own_name(path));
	}
	if (strstr(text, "<external>")) {
		markup_add(html, "<details><summary>What came with it</summary>\n");
		add_literal(html, "pre", strstr(text, "<external>"), LONGEST_STEP);
		markup_add(html, "</details>\n");
	}
	markup_add(html, "</div>\n");
}

static void
add_step(Markup *html, const json_t *record)
{
	const json_t *calls = json_object_get(record, "calls");
	bool reply = field_is(record, "type", "reply");
	g_autofree char *title = g_strdup(reply ? "Model" : field_is(record, "type", "input") ? "nightdesk" : field_str(record, "type") ?: "");
	*title = field_is(record, "type", "input") ? *title : g_ascii_toupper(*title);
	open_entry(html, record, "step", title);
	add_literal(html, reply ? "p" : "pre", field_str(record, "text"), LONGEST_STEP);
	for (size_t i = 0; i < json_array_size(calls); i++) {
		const json_t *call = json_array_get(calls, i);
		g_autofree char *args = json_to_text(json_object_get(call, "args"));
		markup_add(html, "<p>calls <code>%s</code></p>\n",
		    field_str(call, "name") ?: "");
		add_literal(html, "pre", args, LONGEST_STEP);
	}
}

/* Writes the steps that have gathered as one folded entry, which names their tools. */
static void
flush_steps(Markup *html, json_t *steps)
{
	g_autoptr(json_t) tools = json_array();
	size_t i;
	json_t *step;
	bool failed = false, telling = false;
	json_array_foreach(steps, i, step) {
		const json_t *calls = json_object_get(step, "calls");
		for (size_t j = 0; j < json_array_size(calls); j++) {
			const char *tool =
			    field_str(json_array_get(calls, j), "name") ?: "";
			if (!text_is_among(tool, "send silent"))
				strings_add(tools, tool);
		}
		telling |= !text_is_blank(field_str(step, "text")) &&
		    !field_is(step, "tool", "silent");
		failed |= field_bool(step, "error");
	}
	/* Steps that only spoke, or kept silent, add nothing to the messages around them.
	 */
	if (!json_array_size(tools) && !telling && !failed) {
		json_array_clear(steps);
		return;
	}
	g_autofree char *names = strings_join(tools, ", "), *brief = text_line(names, 80);
	markup_add(html, "<li class=\"steps\"><details><summary>%s%s\n",
	    *brief ? "Used " : "Steps", brief);
	if (failed)
		markup_badge(html, "bad", "error");
	markup_add(html, "</summary>\n<ol>\n");
	json_array_foreach(steps, i, step)
		add_step(html, step);
	markup_add(html, "</ol></details>\n");
	json_array_clear(steps);
}

/* Closing text that became a message is shown once, as that; so is the result of a send.
 */
static bool
is_step(const json_t *record, const json_t *next)
{
	if (field_is(record, "type", "reply"))
		return json_array_size(json_object_get(record, "calls")) ||
		    (!field_is(next, "type", "message") &&
		        !text_is_blank(field_str(record, "text")));
	if (field_is(record, "type", "message") ||
	    (field_is(record, "type", "input") && json_object_get(record, "events")))
		return false;
	return field_str(record, "text") &&
	    (!field_is(record, "tool", "send") || field_bool(record, "error"));
}

static bool
stands_open(const json_t *record)
{
	if (field_is(record, "type", "message"))
		return !field_is(record, "kind", "request");
	if (field_is(record, "type", "session"))
		return json_object_get(record, "past") &&
		    !field_bool(record, "compacted");
	return field_is(record, "type", "input") || field_is(record, "to", "failed") ||
	    field_is(record, "to", "cancelled");
}

static void
add_entry(Markup *html, const json_t *record)
{
	if (field_is(record, "type", "message")) {
		open_entry(html, record, "theirs", "Desk");
		markup_add(html, "<div class=\"bubble\">\n");
		page_add_message_body(html, record);
		markup_add(html, "</div>\n");
	} else if (field_is(record, "type", "session")) {
		markup_add(html, "<li class=\"divider\">A fresh conversation\n");
	} else if (field_is(record, "type", "state")) {
		markup_add(html, "<li class=\"divider\">%s: %s\n",
		    field_str(record, "to"), field_str(record, "reason") ?: "");
	} else if (is_from_owner(record)) {
		add_owners(html, record);
	} else {
		open_entry(html, record, "event", "Event");
		add_literal(html, "pre", field_str(record, "text"), LONGEST_STEP);
	}
}

static void
add_records(Markup *html, const json_t *records)
{
	g_autoptr(json_t) steps = json_array();
	for (size_t i = 0; i < json_array_size(records); i++) {
		json_t *record = json_array_get(records, i);
		if (is_step(record, json_array_get(records, i + 1))) {
			json_array_append(steps, record);
			continue;
		}
		if (stands_open(record)) {
			flush_steps(html, steps);
			add_entry(html, record);
		}
	}
	flush_steps(html, steps);
}

static void
add_standing(Markup *html, const json_t *talk, const char *address)
{
	const json_t *unread = json_object_get(talk, "unread");
	for (size_t i = 0; i < json_array_size(unread); i++) {
		markup_add(html, "<li class=\"mine unread\"><div class=\"bubble\">\n");
		add_literal(html, "p", json_string_value(json_array_get(unread, i)),
		    LONGEST_MESSAGE);
		markup_add(html, "</div>\n");
	}
	const char *state = field_str(talk, "state");
	if (!state)
		return;
	markup_add(html, "<li class=\"standing meta\">\n");
	markup_state(html, state);
	markup_text(html, "span", "", field_str(talk, "reason"));
	if (!g_str_equal(state, "waiting_event"))
		markup_add(html,
		    "<form method=\"post\" action=\"%s\"><button class=\"stop\" name=\"text\" value=\"/stop\">Stop</button></form>\n",
		    address);
}

static void
add_composer(Markup *html, const char *address, const char *prompt)
{
	g_autofree char *nonce = markup_nonce();
	markup_add(html,
	    "<form id=\"compose\" method=\"post\" enctype=\"multipart/form-data\" action=\"%s\">\n"
	    "<input type=\"hidden\" name=\"nonce\" value=\"%s\">\n"
	    "<div class=\"compose\">\n"
	    "<textarea name=\"text\" rows=\"1\" placeholder=\"%s, or type /help\" aria-label=\"%s\"></textarea>\n"
	    "<button class=\"primary\">Send</button>\n</div>\n<div class=\"extras\">\n"
	    "<input type=\"file\" name=\"file\" multiple aria-label=\"Files\">\n"
	    "<button type=\"button\" id=\"record\" hidden>Record</button>\n</div>\n</form>\n",
	    address, nonce, prompt, prompt);
}

void
page_add_conversation(Markup *html, const json_t *view, bool at_home)
{
	const json_t *talk = json_object_get(view, "talk");
	const char *thread = field_str(talk, "thread");
	g_autofree char *name = g_uri_escape_string(thread, NULL, FALSE);
	g_autofree char *address =
	    g_strconcat("send?name=", name, at_home ? "&home=1" : "", NULL);
	markup_add(html, "<div id=\"log\" data-part>\n");
	if (!field_bool(talk, "whole") && at_home)
		markup_add(html,
		    "<p class=\"more\"><a href=\"thread?name=%s#end\">Earlier</a></p>\n",
		    name);
	else if (!field_bool(talk, "whole"))
		markup_add(html,
		    "<p class=\"more\">For what came before, use <code>nightdesk show</code>.</p>\n");
	markup_add(html, "<ol class=\"talk\">\n");
	add_records(html, json_object_get(talk, "records"));
	add_standing(html, talk, address);
	markup_add(html,
	    "</ol>\n</div>\n<div id=\"live\" data-thread=\"%s\"></div>\n<div id=\"answer\" data-part>\n",
	    thread);
	if (!at_home)
		page_request_cards(html, view);
	markup_text(html, "p", "said prose", field_str(view, "answer"));
	markup_add(html, "</div>\n");
	add_composer(
	    html, address, at_home ? "Write to the desk" : "Write to this thread");
	markup_add(html, "<div id=\"end\"></div>\n");
}

void
page_thread(Markup *html, const json_t *view)
{
	markup_add(html, "<section>\n<div class=\"heading\"><h1>%s</h1></div>\n",
	    field_str(view, "title"));
	page_add_conversation(html, view, false);
	markup_add(html, "</section>\n");
}
