#include "approvals/names.h"

#include <limits.h>
#include <string.h>

#define SEPARATORS " \t\r\n\"'`,;:=<>|&()[]{}@"
#define OPERATORS ";|&<>()`"

/* Of commands quoted within commands, as for sh -c. */
#define MAX_DEPTH 3

typedef struct {
	const char *work;
	GArray *names;
	GHashTable *known;
} NameSearch;

static void
add_name(NameSearch *search, const char *text, bool word)
{
	if (!*text || strnlen(text, PATH_MAX) == PATH_MAX ||
	    !g_hash_table_add(search->known, g_strconcat(word ? "w" : "s", text, NULL)))
		return;
	Name name = { g_strdup(text), word };
	g_array_append_val(search->names, name);
}

static void
add_words(NameSearch *search, const char *text)
{
	g_auto(GStrv) words = g_strsplit_set(text, SEPARATORS, -1);
	for (char **word = words; *word && words[1]; word++)
		add_name(search, *word, true);
}

static gboolean
append_expansion(const GMatchInfo *match, GString *out, void *work)
{
	g_autofree char *text = g_match_info_fetch(match, 0);
	bool home = *text == '~' || strstr(text, "HOME");
	g_string_append(out, home ? g_get_home_dir() : (const char *)work);
	return FALSE;
}

static char *
expand(const char *text, const char *work)
{
	g_autoptr(GRegex) regex = g_regex_new(
	    "\\$(HOME|PWD|NIGHTDESK_WORK)\\b|\\$\\{(HOME|PWD|NIGHTDESK_WORK)\\}|\\$\\(pwd\\)|"
	    "(?<![\\w/.])~(?=/)",
	    G_REGEX_RAW, 0, NULL);
	return g_regex_replace_eval(
	    regex, text, -1, 0, 0, append_expansion, (void *)work, NULL);
}

static void
add_quoted(NameSearch *search, const char *line, int depth)
{
	g_auto(GStrv) words = NULL;
	if (depth == MAX_DEPTH || !g_shell_parse_argv(line, NULL, &words, NULL))
		return;
	for (char **word = words; *word; word++) {
		add_name(search, *word, true);
		if (strpbrk(*word, "\"'\\"))
			add_quoted(search, *word, depth + 1);
	}
}

static void
add_command(NameSearch *search, const char *text)
{
	g_autofree char *line = expand(text, search->work);
	add_words(search, line);
	add_quoted(search, line, 0);
	add_quoted(search, g_strdelimit(line, OPERATORS, ' '), 0);
}

static void
add_value(NameSearch *search, json_t *value)
{
	for (size_t i = 0; i < json_array_size(value); i++)
		add_value(search, json_array_get(value, i));
	const char *key;
	json_t *member;
	json_object_foreach(value, key, member)
		add_value(search, member);

	const char *text = json_string_value(value);
	if (!text)
		return;
	add_name(search, text, false);
	add_words(search, text);
	if (search->work)
		add_command(search, text);
}

static void
name_clear(void *data)
{
	g_free(((Name *)data)->text);
}

GArray *
names_find(const json_t *args, const char *work)
{
	g_autoptr(GHashTable) known =
	    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	NameSearch search = { work, g_array_new(FALSE, FALSE, sizeof(Name)), known };
	g_array_set_clear_func(search.names, name_clear);
	add_value(&search, (json_t *)args);
	return search.names;
}
