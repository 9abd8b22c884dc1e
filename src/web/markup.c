#include "web/markup.h"

#include <string.h>

#include "base/id.h"
#include "base/text.h"
#include "markdown/html.h"

void
markup_add(Markup *html, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *escaped = g_markup_vprintf_escaped(format, args);
	va_end(args);
	g_autofree char *plain = text_plain(escaped);
	g_string_append(html->out, plain);
}

void
markup_text(Markup *html, const char *tag, const char *class, const char *text)
{
	if (text_is_blank(text))
		return;
	g_autofree char *plain = g_strchomp(text_plain(text));
	markup_add(html, "<%s class=\"%s\">%s</%s>\n", tag, class, plain, tag);
}

void
markup_markdown(Markup *html, const char *source)
{
	markdown_append_html(
	    g_string_append(html->out, "<div class=\"markdown\">"), source);
	g_string_append(html->out, "</div>\n");
}

char *
markup_nonce(void)
{
	return id_random(ID_LENGTH);
}

void
markup_badge(Markup *html, const char *tone, const char *label)
{
	markup_add(html, "<span class=\"badge %s\">%s</span>\n", tone, label);
}

void
markup_state(Markup *html, const char *state)
{
	g_autofree char *label = g_strdelimit(g_strdup(state), "_", ' ');
	markup_badge(html,
	    g_str_equal(state, "running")                             ? "good"
	        : g_str_equal(state, "failed")                        ? "bad"
	        : strstr(state, "approval") || strstr(state, "retry") ? "warn"
	                                                              : "",
	    label);
}

void
markup_time(Markup *html, const char *before, const char *time)
{
	Time at = 0;
	if (!time || !time_parse(time, html->zone, &at, NULL))
		return;
	g_autofree char *day = time_format_as(at, html->zone, "%F");
	g_autofree char *today = time_format_as(html->now, html->zone, "%F");
	bool near = ABS(at - html->now) < 3 * G_TIME_SPAN_DAY;
	g_autofree char *words = time_format_as(at, html->zone,
	    g_str_equal(day, today) ? "%R"
	        : near              ? "%a %R"
	                            : "%F %R");
	markup_add(html, "<time datetime=\"%s\" title=\"%s\">%s%s</time>\n", time, time,
	    before, words);
}

void
markup_thread(Markup *html, const char *name)
{
	if (!name)
		return;
	g_autofree char *escaped = g_uri_escape_string(name, NULL, FALSE);
	g_autofree char *line = text_line(name, 60);
	markup_add(html, "<a class=\"thread\" href=\"thread?name=%s#end\">%s</a>\n",
	    escaped, line);
}

void
markup_reply_box(Markup *html, const char *thread, const char *id)
{
	g_autofree char *escaped = g_uri_escape_string(thread, NULL, FALSE);
	g_autofree char *nonce = markup_nonce();
	markup_add(html,
	    "<form class=\"compose\" method=\"post\" action=\"send?name=%s\">\n"
	    "<input type=\"hidden\" name=\"nonce\" value=\"%s\">\n"
	    "<input type=\"hidden\" name=\"replies_to\" value=\"%s\">\n"
	    "<textarea name=\"text\" rows=\"1\" required placeholder=\"Your reply\" aria-label=\"Your reply\"></textarea>\n"
	    "<button class=\"primary\">Send</button>\n</form>\n",
	    escaped, nonce, id);
}

char *
markup_amount(double amount, bool dollars)
{
	if (dollars)
		return g_strdup_printf("$%.2f", MAX(amount, 0));
	if (amount >= 999500000)
		return g_strdup_printf("%.0fM", amount / 1e6);
	if (amount >= 999500)
		return g_strdup_printf("%.3gM", amount / 1e6);
	return amount >= 1e3 ? g_strdup_printf("%.3gk", amount / 1e3)
	                     : g_strdup_printf("%.0f", amount);
}
