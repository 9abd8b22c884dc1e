#include "memory/skill_programs.h"

#include <string.h>

#include "base/file.h"
#include "base/note.h"
#include "base/text.h"
#include "memory/listing.h"

#define MAX_FILES 2000
#define MAX_SCRIPT MIB

#define PROGRAM "[a-z][\\w+-]*(?:\\.\\d+)?"

static const char *const interpreters[][2] = { { ".py", "python3" }, { ".js", "node" },
	{ ".mjs", "node" }, { ".cjs", "node" }, { ".rb", "ruby" }, { ".pl", "perl" },
	{ ".php", "php" }, { ".ps1", "pwsh" }, { ".bash", "bash" }, { ".sh", "sh" } };

/* What in a script is no command: here-documents, quotes, comments and continued lines.
 */
static const char not_commands[] =
    "<<-?\\s*['\"]?(\\w+)['\"]?.*?^\\s*\\1$|\\\\.|'[^']*'|\"(?:[^\"\\\\]|\\\\.)*+\"|"
    "(?<!\\S)#[^\\n]*|\\w=\\([^)]*\\)|\\(\\(.*?\\)\\)|\\[\\[.*?\\]\\]|^[ \\t]*[\\w*|.-]+(?: *\\| *[\\w*.-]+)*\\)";

static const char command_word[] =
    "(?:^|[;|&]|\\$\\()[ \\t]*(?:(?:if|elif|then|else|do|exec|while|until|!|\\$) +)*+"
    "(?:\\w+=\\S* +)*(" PROGRAM ")(?=[ \\t;]|$)";

/* The first group of each match. */
static json_t *
matches_of(const char *pattern, const char *text)
{
	g_autoptr(GRegex) regex =
	    g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_DOTALL, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	json_t *found = json_array();
	for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *group = g_match_info_fetch(match, 1);
		strings_add(found, group);
	}
	return found;
}

static void
add_matches(json_t *programs, const char *pattern, const char *text)
{
	g_autoptr(json_t) found = matches_of(pattern, text);
	strings_add_all(programs, found);
}

static void
add_commands(json_t *programs, json_t *functions, const char *script)
{
	g_autoptr(GRegex) regex =
	    g_regex_new(not_commands, G_REGEX_MULTILINE | G_REGEX_DOTALL, 0, NULL);
	g_autofree char *bare =
	    g_regex_replace_literal(regex, script, -1, 0, "_", 0, NULL);
	add_matches(programs, command_word, bare ?: "");
	add_matches(
	    functions, "^\\s*(?|function\\s+([\\w-]+)|([\\w-]+)\\s*\\(\\))", bare ?: "");
}

static void
add_declared(json_t *programs, json_t *value, bool listed)
{
	if (listed && json_is_string(value))
		add_matches(programs, "^(" PROGRAM ")$", json_string_value(value));
	for (size_t i = 0; i < json_array_size(value); i++)
		add_declared(programs, json_array_get(value, i), listed);
	const char *key;
	json_t *member;
	json_object_foreach(value, key, member)
		add_declared(programs, member, g_str_equal(key, "bins"));
}

static void
add_from_instructions(json_t *programs, json_t *functions, const char *text)
{
	g_autoptr(Note) note = note_parse(text, "SKILL.md", NULL);
	if (note)
		add_declared(programs, note->front->root, false);
	add_matches(programs, "\\bBash\\((" PROGRAM ")[: )]", text);
	g_autoptr(json_t) blocks =
	    matches_of("^[ \\t]*```(?:sh|bash|shell|zsh)\\n(.*?)^[ \\t]*```", text);
	for (size_t i = 0; i < json_array_size(blocks); i++)
		add_commands(
		    programs, functions, json_string_value(json_array_get(blocks, i)));
}

static char *
interpreter_of(const char *path, const char *text)
{
	g_autoptr(json_t) named =
	    matches_of("\\A#! *(?:\\S*/env +(?:-\\S+ +)*)?([\\w./+-]+)", text);
	if (json_array_size(named))
		return g_strdup(json_string_value(json_array_get(named, 0)));
	/* Without a first line to say so, only a file in scripts/ is taken to be run. */
	for (size_t i = 0; strstr(path, "/scripts/") && i < G_N_ELEMENTS(interpreters);
	     i++)
		if (g_str_has_suffix(path, interpreters[i][0]))
			return g_strdup(interpreters[i][1]);
	return NULL;
}

json_t *
skill_programs(int root, const char *folder)
{
	g_autoptr(json_t) words = json_array(), functions = json_array();
	g_autoptr(GPtrArray) files = listing_files(root, folder, MAX_FILES);
	for (guint i = 0; files && i < files->len; i++) {
		const char *path = files->pdata[i];
		g_autoptr(GBytes) bytes = file_read_beneath(root, path, MAX_SCRIPT, NULL);
		if (!bytes || !bytes_are_text(bytes))
			continue;
		g_autofree char *text = text_decode_bytes(bytes, NULL);
		g_autofree char *interpreter = interpreter_of(path, text);
		if (interpreter)
			strings_add(words, interpreter);
		if (interpreter &&
		    g_regex_match_simple("\\b(ba|da|z)?sh$", interpreter, 0, 0))
			add_commands(words, functions, text);
		if (text_is_among(strrchr(path, '/') + 1, "skill.md"))
			add_from_instructions(words, functions, text);
	}
	json_t *programs = json_array();
	for (size_t i = 0; i < json_array_size(words); i++)
		if (!strings_have(functions, json_string_value(json_array_get(words, i))))
			json_array_append(programs, json_array_get(words, i));
	return programs;
}
