#include <string.h>

#include "markdown/html.h"
#include "markdown/styled.h"
#include "unit.h"

static void
write_marked(GString *out, const char *text, unsigned styles)
{
	for (int i = 0; i < 6; i++)
		if (styles & 1U << i)
			g_string_append_c(out, "bislcp"[i]);
	g_string_append_printf(out, styles ? "{%s}" : "%s", text);
}

static void
assert_laid_out(const char *source, const char *expected)
{
	g_autoptr(StyledText) styled = styled_from_markdown(source);
	g_autofree char *marked = styled_render(styled, write_marked);
	assert_string_equal(marked, expected);
}

static void
assert_html(const char *source, const char *expected)
{
	g_autoptr(GString) html = g_string_new(NULL);
	markdown_append_html(html, source);
	assert_string_equal(html->str, expected);
}

static void
markdown_lays_out_blocks(G_GNUC_UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "# Plan\nA **b *c*** `d` ~~e~~\nf",
		    "b{Plan}\n\nA b{b }bi{c} c{d} s{e}\nf" },
		{ "- a\n  - b\n    c\n- d\n\nEnd", "• a\n  • b\n    c\n• d\n\nEnd" },
		{ "1. a\n\n1. b\n\n1. c", "1. a\n2. b\n3. c" },
		{ "> a\n> b\n\nc\n\n---", "│ a\n│ b\n\nc\n\n————" },
		{ "a\n```sh\nif *x*\n\n  y\n```\nb", "a\n\np{if *x*\n\n  y}\n\nb" },
		{ "|a|cost|\n|---|--:|\n|长长|**1**|",
		    "p{a     cost\n----  ----\n长长     1}" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_laid_out(cases[i][0], cases[i][1]);
}

static void
markdown_changes_no_meaning(G_GNUC_UNUSED void **state)
{
	static const char *const same[] = { "~5 to ~10 minutes, in ~/a or ~/b",
		"from 3~4 to 5~6", "2. failed\n5. failed", "a_b_c and 2 * 3 * 4",
		"*/5 * * * *", "<b>x</b> <script>", "&#x202e;", "[a]: b", "$5 or $6",
		"@everyone" };
	for (size_t i = 0; i < G_N_ELEMENTS(same); i++)
		assert_laid_out(same[i], same[i]);
	assert_laid_out("a &amp; b\033[2J", "a & b\\u001b[2J");
}

static void
markdown_shows_where_a_link_leads(G_GNUC_UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "[bank](https://a.example/?b&c)", "bank (l{https://a.example/?b&c})" },
		{ "See https://a.example/b_c_d.", "See l{https://a.example/b_c_d}." },
		{ "<https://a.example>", "l{https://a.example}" },
		{ "<ann@a.example>", "ann@a.example" },
		{ "![chart](http://a.example/c.png)",
		    "chart (l{http://a.example/c.png})" },
		{ "![](http://a.example/c.png)", "l{http://a.example/c.png}" },
		{ "[a](javascript:alert(1))", "a (javascript:alert(1))" },
		{ "[a](//b.example)", "a (//b.example)" },
		{ "[a](http://ä.example)", "a (l{http://%C3%A4.example})" },
		{ "[a][1]\n\n[1]: http://b.example", "a (l{http://b.example})" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_laid_out(cases[i][0], cases[i][1]);
}

static void
markdown_html_has_only_its_own_tags(G_GNUC_UNUSED void **state)
{
	assert_html("<img src=x> **a**", "<p>&lt;img src=x&gt; <strong>a</strong></p>");
	assert_html("3. a", "<ol><li value=\"3\">a</li></ol>");
	assert_html("![a](<http://b.example/\"c'>)",
	    "<p>a (<a href=\"http://b.example/%22c&apos;\" rel=\"noreferrer\" "
	    "target=\"_blank\">http://b.example/%22c&apos;</a>)</p>");
}

static void
markdown_leaves_deep_nesting_as_written(G_GNUC_UNUSED void **state)
{
	g_autofree char *marks = g_strnfill(50000, '>');
	g_autofree char *deep = g_strconcat(marks, " a", NULL);
	assert_laid_out(deep, deep);
}

static void
repeat(GString *text, const char *piece, int times)
{
	while (times--)
		g_string_append(text, piece);
}

static void
markdown_leaves_what_would_swell_as_written(G_GNUC_UNUSED void **state)
{
	g_autoptr(GString) links = g_string_new(NULL);
	repeat(links, "[a] ", 300);
	g_string_append(links, "\n\n[a]: http://b.example/");
	repeat(links, "c", 1000);
	assert_laid_out(links->str, links->str);

	g_autoptr(GString) table = g_string_new(NULL);
	repeat(table, "|a", 100);
	g_string_append(table, "|\n");
	repeat(table, "|---", 100);
	repeat(table, "|\n|b", 600);
	assert_laid_out(table->str, table->str);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(markdown_lays_out_blocks),
		cmocka_unit_test(markdown_changes_no_meaning),
		cmocka_unit_test(markdown_shows_where_a_link_leads),
		cmocka_unit_test(markdown_html_has_only_its_own_tags),
		cmocka_unit_test(markdown_leaves_deep_nesting_as_written),
		cmocka_unit_test(markdown_leaves_what_would_swell_as_written),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
