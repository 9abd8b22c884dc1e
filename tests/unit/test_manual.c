#include "unit.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "daemon/main/parts.h"

/* A block is a config's if its first key is one of those; a timer's or a tool's is not.
 */
static bool
is_config(const char *block)
{
	size_t length = strspn(block, G_CSET_a_2_z);
	g_autofree char *key = g_strdup_printf("%.*s:\n", (int)length, block);
	g_autoptr(Config) config =
	    length && block[length] == ':' ? config_parse(key, NULL) : NULL;
	return config != NULL;
}

static int
check_page(const char *path)
{
	g_autofree char *page = file_read_text(AT_FDCWD, path, MIB, NULL);
	g_auto(GStrv) paragraphs = g_strsplit(page, "\n\n", -1);
	int examples = 0;
	for (char **paragraph = paragraphs; *paragraph; paragraph++) {
		if (!g_str_has_prefix(*paragraph, "    "))
			continue;
		g_autoptr(GString) block = g_string_new(*paragraph + 4);
		g_string_replace(block, "\n    ", "\n", 0);
		bool abridged = strstr(block->str, "...");
		if (abridged || !is_config(block->str))
			continue;
		if (!g_regex_match_simple("^model:", block->str, G_REGEX_MULTILINE, 0))
			g_string_append(block, "\nmodel: {name: any}\n");

		g_autoptr(GError) err = NULL;
		g_autoptr(Config) config = config_parse(block->str, &err);
		if (!config || !parts_check(config, &err))
			fail_msg("%s: %s, in:\n%s", path, err->message, block->str);
		examples++;
	}
	return examples;
}

TEST(manual_shows_only_configs_that_the_daemon_accepts)
{
	g_autoptr(GPtrArray) pages = file_list(AT_FDCWD, "man");
	int examples = 0;
	for (guint i = 0; i < pages->len; i++) {
		g_autofree char *path = g_build_filename("man", pages->pdata[i], NULL);
		examples += g_str_has_suffix(path, ".md") ? check_page(path) : 0;
	}
	assert_true(examples > 10);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(manual_shows_only_configs_that_the_daemon_accepts),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
