/*
 * page_requests.c - requests as cards.
 *
 * Nothing that an approval covers is cut short or folded away. What is too long
 * to show cannot be approved here.
 */
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "web/page.h"

#define LARGEST_SHOWN (64 * KIB)

static void
add_risk(Markup *html, const char *risk)
{
	static const char *const labels[][2] = { { "L0 reads", "" },
		{ "L1 reversible", "" }, { "L2 reaches others", "warn" },
		{ "L3 dangerous", "bad" } };
	for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
		if (g_str_has_prefix(labels[i][0], risk))
			markup_badge(html, labels[i][1], labels[i][0]);
}

/* Each line is an element, so that one that wraps cannot pass for a further argument. */
static void
add_lines(Markup *html, const char *class, const char *text)
{
	g_autofree char *plain = g_strchomp(text_plain(text));
	g_auto(GStrv) lines = g_strsplit(plain, "\n", -1);
	markup_add(html, "<pre class=\"%s\">", class);
	for (char **line = lines; *line; line++)
		markup_add(html, "<span>%s\n</span>", *line);
	markup_add(html, "</pre>\n");
}

static void
add_head(Markup *html, const json_t *request)
{
	const char *risk = field_str(request, "risk");
	markup_add(html, "<div class=\"meta\">\n");
	markup_text(html, "h3", "",
	    field_is(request, "kind", "call")        ? field_str(request, "tool")
	        : field_is(request, "kind", "limit") ? "A limit is reached"
	                                             : "A question");
	if (risk && field_is(request, "kind", "call"))
		add_risk(html, risk);
	if (field_bool(request, "tainted"))
		markup_badge(html, "", "after outside content");
	if (field_bool(request, "private"))
		markup_badge(html, "", "private");

	markup_add(html, "</div>\n");
}

/* Returns whether all of it is shown. */
static bool
add_call(Markup *html, const json_t *request)
{
	const char *arguments = field_str(request, "arguments") ?: "";
	const char *preview = field_str(request, "preview") ?: "";
	if (strlen(arguments) + strlen(preview) > LARGEST_SHOWN) {
		markup_add(html,
		    "<p class=\"problem\">This is too long for the page. Read it with <code>nightdesk pending %s</code>.</p>\n",
		    field_str(request, "id"));
		return false;
	}
	add_lines(html, "arguments", arguments);
	if (!text_is_blank(preview)) {
		markup_add(html, "<h4>It would act on</h4>\n");
		add_lines(html, "preview", preview);
	}
	const char *path;
	json_t *text;
	json_object_foreach(json_object_get(request, "texts"), path, text) {
		markup_add(html, "<h4>The text of %s</h4>\n", path);
		add_lines(html, "preview", json_string_value(text));
	}
	if (field_str(request, "changed")) {
		markup_add(html, "<h4>Changed</h4>\n");
		add_lines(html, "preview", field_str(request, "changed"));
	}
	return true;
}

static void
add_offers(Markup *html, const json_t *request)
{
	if (!field_bool(request, "always"))
		return;
	markup_add(html,
	    "<div class=\"offers\">\n<button name=\"decision\" value=\"always\">Always allow exactly this call</button>\n");
	if (field_str(request, "trust"))
		markup_add(html,
		    "<button name=\"decision\" value=\"trust\">Trust %s with whatever the agent knows</button>\n",
		    field_str(request, "trust"));
	markup_add(html, "</div>\n");
}

static void
add_buttons(Markup *html, const json_t *request, bool approvable, const json_t *view)
{
	bool question = field_is(request, "kind", "question");
	const char *prompt =
	    question ? "Your answer" : "A note for the agent, if you like";
	markup_add(html,
	    "<form class=\"decide\" method=\"post\" action=\"decide\">\n"
	    "<input type=\"hidden\" name=\"id\" value=\"%s\">\n"
	    "<textarea name=\"reply\" rows=\"1\" placeholder=\"%s\" aria-label=\"%s\" %s></textarea>\n"
	    "<button name=\"decision\" value=\"reject\" formnovalidate>%s</button>\n",
	    field_str(request, "id"), prompt, prompt, question ? "required" : "",
	    question ? "Decline" : "Reject");
	/* On a thread's page, the decision leads back there. */
	if (field_str(view, "title"))
		markup_add(html, "<input type=\"hidden\" name=\"thread\" value=\"%s\">\n",
		    field_str(view, "title"));
	if (approvable)
		markup_add(html,
		    "<button class=\"primary\" name=\"decision\" value=\"approve\">%s</button>\n",
		    question ? "Answer" : "Approve");
	if (approvable && field_bool(view, "owner"))
		add_offers(html, request);
	markup_add(html, "</form>\n");
}

static void
add_card(Markup *html, const json_t *request, const json_t *view)
{
	bool owner = field_bool(view, "owner");
	const json_t *votes = json_object_get(request, "votes");
	g_autofree char *voters = strings_join(votes, ", ");
	g_autofree char *why =
	    text_clip(field_str(request, "why") ?: "", LARGEST_SHOWN, NULL);
	markup_add(html, "<article class=\"card request\" id=\"%s\">\n",
	    field_str(request, "id"));
	add_head(html, request);
	markup_text(html, "p", "prose", why);
	bool approvable = !field_is(request, "kind", "call") || add_call(html, request);
	markup_text(html, "p", "reason", field_str(request, "reason"));

	markup_add(
	    html, "<div class=\"meta\"><code>%s</code>\n", field_str(request, "id"));
	if (owner)
		markup_thread(html, field_str(request, "thread"));
	if (field_int(request, "needs") > 1)
		markup_add(html, "<span class=\"badge\">%zu of %d approvals%s%s</span>\n",
		    json_array_size(votes), (int)field_int(request, "needs"),
		    *voters ? ": " : "", voters);
	markup_time(html, "expires ", field_str(request, "expires"));
	markup_add(html, "</div>\n");
	add_buttons(html, request, approvable, view);
	markup_add(html, "</article>\n");
}

void
page_request_cards(Markup *html, const json_t *view)
{
	const json_t *requests = json_object_get(view, "requests");
	for (size_t i = 0; i < json_array_size(requests); i++)
		add_card(html, json_array_get(requests, i), view);
}

void
page_requests(Markup *html, const json_t *view)
{
	const json_t *requests = json_object_get(view, "requests");
	int waiting = (int)field_int(view, "waiting");
	int next = (int)(field_int(view, "from") + (gint64)json_array_size(requests));
	markup_add(html,
	    "<section id=\"requests\" data-part>\n<div class=\"heading\"><h2>Waiting for you</h2>\n");
	if (waiting)
		markup_add(html, "<span class=\"badge count\">%d</span>\n", waiting);
	markup_add(html, "</div>\n");
	page_request_cards(html, view);
	if (!waiting)
		markup_add(
		    html, "<p class=\"card empty\">Nothing needs your decision.</p>\n");
	if (next < waiting)
		markup_add(html,
		    "<p class=\"more\"><a href=\"./?from=%d\">%d more</a></p>\n", next,
		    waiting - next);
	markup_add(html, "</section>\n");
}
