/*
 * The config is edited as text, so that comments stay. The result is read back,
 * and stands only if it means what it should and nothing else has changed.
 */
#include "base/config_edit.h"

#include <string.h>

#include "base/config.h"
#include "base/error.h"
#include "base/lines.h"
#include "base/note.h"
#include "base/text.h"

typedef struct {
	GString *text;
	const char *section;
	const char *name; /* the list, as the config spells it */
	json_t *lists;    /* the section, as it is to be */
} ConfigEdit;

static int
indent_of(const char *line)
{
	return (int)strspn(line, " ");
}

/* The first line from here that is neither blank nor a comment. */
static const char *
skip_comments(const char *line)
{
	while (*line && strchr("#\n", line[strspn(line, " \t")]))
		line = lines_next(line);
	return line;
}

/* The line of a key among those at this depth, from line on; or NULL. */
static const char *
find_key(const char *line, int depth, const char *key)
{
	for (line = skip_comments(line); *line && indent_of(line) >= depth;
	     line = skip_comments(lines_next(line))) {
		const char *word =
		    line + depth + (line[depth] == '"' || line[depth] == '\'');
		if (g_ascii_strncasecmp(word, key, strlen(key)) == 0 &&
		    strchr(":\"' ", word[strlen(key)]))
			return line;
	}
	return NULL;
}

/* The end of the last line of the value whose key is on this line. */
static const char *
end_of_value(const char *key)
{
	const char *end = lines_next(key);
	for (const char *line = skip_comments(end);
	     *line && (indent_of(line) > indent_of(key) || line[indent_of(line)] == '}');
	     line = skip_comments(end))
		end = lines_next(line);
	return end;
}

/* Whether the value of the key on this line starts on a later one. */
static bool
opens_block(const char *key)
{
	const char *rest = strchrnul(key, ':');
	return *rest && strchr("#\n", rest[1 + strspn(rest + 1, " \t")]);
}

static void
append_item(GString *out, int depth, json_t *item)
{
	const char *lead = "- ", *key;
	json_t *value;
	if (json_is_string(item)) {
		const char *word = json_string_value(item);
		g_autofree char *quoted =
		    g_regex_match_simple("\\A[A-Za-z][\\w.-]*\\z", word, 0, 0)
		    ? NULL
		    : json_to_text(item);
		g_string_append_printf(out, "%*s- %s\n", depth, "", quoted ?: word);
	}
	json_object_foreach(item, key, value) {
		g_string_append_printf(out, "%*s%s", depth, "", lead);
		note_append_field(out, key, value);
		lead = "  ";
	}
}

static void
append_entry(GString *out, int depth, const char *name, json_t *setting)
{
	g_string_append_printf(out, "%*s", depth, "");
	if (!json_is_array(setting)) {
		note_append_field(out, name, setting);
		return;
	}
	note_append_key(out, name);
	g_string_append_c(out, '\n');
	for (size_t i = 0; i < json_array_size(setting); i++)
		append_item(out, depth + 2, json_array_get(setting, i));
}

static void
splice(ConfigEdit *edit, const char *from, const char *to, const GString *lines)
{
	gssize at = from - edit->text->str;
	g_string_insert(g_string_erase(edit->text, at, to - from), at, lines->str);
}

static void
edit_block(ConfigEdit *edit, const char *first)
{
	json_t *setting = json_object_get(edit->lists, edit->name);
	const char *key = find_key(first, indent_of(first), edit->name);
	const char *item = key && opens_block(key) ? skip_comments(lines_next(key)) : "";
	g_autoptr(GString) lines = g_string_new(NULL);
	if (key && item[indent_of(item)] == '-') {
		append_item(lines, indent_of(item), json_array_get(setting, 0));
		splice(edit, lines_next(key), lines_next(key), lines);
		return;
	}
	append_entry(lines, indent_of(first), edit->name, setting);
	const char *at = key ? key : first;
	const char *comment = key ? g_strstr_len(key, lines_next(key) - key, " #") : NULL;
	if (comment)
		g_string_insert_len(lines, (gssize)strcspn(lines->str, "\n"), comment,
		    (gssize)strcspn(comment, "\n"));
	splice(edit, at, key ? end_of_value(key) : at, lines);
}

static void
edit_text(ConfigEdit *edit)
{
	if (!g_str_has_suffix(edit->text->str, "\n"))
		g_string_append_c(edit->text, '\n');
	const char *key = find_key(edit->text->str, 0, edit->section);
	const char *first = key && opens_block(key) ? skip_comments(lines_next(key)) : "";
	if (indent_of(first) > 0 && first[indent_of(first)] != '{') {
		edit_block(edit, first);
		return;
	}
	g_autoptr(GString) lines = g_string_append(g_string_new(edit->section), ":\n");
	const char *name, *end = edit->text->str + edit->text->len;
	json_t *setting;
	json_object_foreach(edit->lists, name, setting)
		append_entry(lines, 2, name, setting);
	splice(edit, key ? key : end, key ? end_of_value(key) : end, lines);
}

static json_t *
section_of(Config *config, const char *section)
{
	if (!json_is_object(config_get(config, section)))
		json_object_set_new(config->yaml->root, section, json_object());
	return config_get(config, section);
}

/* Puts item into config's own tree. Returns the list's key there; NULL if it has item. */
static const char *
add_to_tree(Config *config, const char *section, const char *list, json_t *item)
{
	json_t *lists = section_of(config, section);
	const char *name;
	json_t *old;
	json_object_foreach(lists, name, old)
		if (g_ascii_strcasecmp(name, list) == 0)
			list = name;

	old = json_object_get(lists, list);
	if (json_equal(json_array_get(old, 0), item) ||
	    (json_is_string(item) && strings_have(old, json_string_value(item))))
		return NULL;
	json_t *items = json_pack("[O]", item);
	if (json_is_array(old))
		json_array_extend(items, old);
	else if (old && !json_is_null(old))
		json_array_append(items, old);
	json_object_set_new(lists, list, items);
	return list;
}

static const char *
set_in_tree(Config *config, const char *section, const char *name, json_t *value)
{
	json_object_set(section_of(config, section), name, value);
	return name;
}

typedef const char *TreeChange(Config *, const char *, const char *, json_t *);

static GBytes *
edit_config(GBytes *config, TreeChange *change, const char *section, const char *name,
    json_t *item, GError **err)
{
	g_autofree char *text = text_decode_strict(config, CONFIG_FILE, err);
	g_autoptr(Config) wanted = text ? config_parse(text, err) : NULL;
	if (!wanted)
		return NULL;
	g_autoptr(GString) out = g_string_new(text);
	ConfigEdit edit = { .text = out,
		.section = section,
		.name = change(wanted, section, name, item) };
	if (!edit.name)
		return g_bytes_ref(config);
	edit.lists = config_get(wanted, section);
	edit_text(&edit);

	g_autoptr(Config) result = config_parse(out->str, NULL);
	if (!result || !json_equal(result->yaml->root, wanted->yaml->root)) {
		fail(err, EX_CONFIG,
		    "cannot add to " CONFIG_FILE
		    " as it is laid out; write %s: with one key to a line",
		    section);
		return NULL;
	}

	gsize size = 0;
	const char *original = g_bytes_get_data(config, &size);
	if (g_strstr_len(original, (gssize)size, "\r\n"))
		g_string_replace(out, "\n", "\r\n", 0);
	if (size >= strlen(BOM) && memcmp(original, BOM, strlen(BOM)) == 0)
		g_string_prepend(out, BOM);
	return g_string_free_to_bytes(g_steal_pointer(&out));
}

GBytes *
config_edit_add(
    GBytes *config, const char *section, const char *name, json_t *item, GError **err)
{
	return edit_config(config, add_to_tree, section, name, item, err);
}

GBytes *
config_edit_set(
    GBytes *config, const char *section, const char *name, json_t *value, GError **err)
{
	return edit_config(config, set_in_tree, section, name, value, err);
}
