/*
 * page_spend.c - today's spend against its limit, and a bar for each day.
 */
#include "web/page.h"

/* In the chart's own units; it is stretched to fit. */
#define HEIGHT 100
#define PITCH 10

static double
largest(const json_t *days, const char *measure)
{
	double most = 0;
	for (size_t i = 0; i < json_array_size(days); i++)
		most = MAX(most, field_num(json_array_get(days, i), measure));
	return most;
}

static void
add_today(Markup *html, const json_t *spend, const char *measure, bool dollars)
{
	double limit = field_num(json_object_get(spend, "limit"), measure);
	g_autofree char *used = markup_amount(field_num(spend, measure), dollars);
	g_autofree char *allowed = markup_amount(limit, dollars);
	int runs = (int)field_int(spend, "runs");
	markup_add(html,
	    "<p class=\"today\"><strong>%s</strong> of %s%s today, in %d run%s</p>\n",
	    used, allowed, dollars ? "" : " tokens", runs, runs == 1 ? "" : "s");
}

static void
add_bar(Markup *html, const json_t *day, size_t place, double share)
{
	int height = MAX((int)(share * HEIGHT), 1);
	g_autofree char *usd = markup_amount(field_num(day, "usd"), true);
	g_autofree char *tokens = markup_amount(field_num(day, "tokens"), false);
	markup_add(html,
	    "<rect x=\"%zu\" y=\"%d\" width=\"%d\" height=\"%d\"><title>%s: %s, %s tokens, %d runs</title></rect>\n",
	    place * PITCH + 1, HEIGHT - height, PITCH - 2, height, field_str(day, "day"),
	    usd, tokens, (int)field_int(day, "runs"));
}

void
page_spend(Markup *html, const json_t *view)
{
	/* A model without a price still uses tokens. */
	const json_t *days = json_object_get(view, "days");
	bool dollars = largest(days, "usd") > 1e-9;
	const char *measure = dollars ? "usd" : "tokens";
	size_t count = json_array_size(days);
	double most = largest(days, measure), sum = 0;

	markup_add(html,
	    "<section id=\"spend\">\n<div class=\"heading\"><h2>Spend</h2></div>\n<div class=\"card\">\n");
	add_today(html, json_object_get(json_object_get(view, "overview"), "spend"),
	    measure, dollars);
	markup_add(html,
	    "<svg class=\"chart\" viewBox=\"0 0 %zu %d\" preserveAspectRatio=\"none\" role=\"img\" aria-label=\"Spend by day\">\n",
	    count * PITCH, HEIGHT);
	for (size_t i = 0; i < count; i++) {
		double amount = field_num(json_array_get(days, i), measure);
		add_bar(html, json_array_get(days, i), i, most > 0 ? amount / most : 0);
		sum += amount;
	}
	g_autofree char *total = markup_amount(sum, dollars);
	g_autofree char *peak = markup_amount(most, dollars);
	markup_add(html,
	    "</svg>\n<p class=\"axis\"><span>%s in %zu days, at most %s a day</span> <span>today</span></p>\n"
	    "</div>\n</section>\n",
	    total, count, peak);
}
