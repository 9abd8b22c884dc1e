#include "kits/kit_config.h"

#include "base/config.h"
#include "base/config_edit.h"
#include "base/error.h"
#include "base/file.h"

/* Sets section.name to value, or puts value in that list. */
static bool
edit_entry(Addition *addition, const char *section, const char *name, json_t *value,
    bool in_list, GError **err)
{
	char *text = addition_read(addition, CONFIG_FILE, err);
	if (!text)
		return false;
	g_autoptr(GBytes) before = bytes_take_text(text);
	g_autoptr(GBytes) after = in_list
	    ? config_edit_add(before, section, name, value, err)
	    : config_edit_set(before, section, name, value, err);
	if (after)
		addition_edit(addition, CONFIG_FILE, g_bytes_get_data(after, NULL));
	return after != NULL;
}

static bool
merge_entries(
    Addition *addition, const char *section, json_t *ours, json_t *theirs, GError **err)
{
	const char *name;
	json_t *value;
	json_object_foreach(ours, name, value) {
		json_t *there = json_object_get(theirs, name);
		if (json_is_array(value)) {
			for (size_t i = 0; i < json_array_size(value); i++)
				if (!edit_entry(addition, section, name,
				        json_array_get(value, i), true, err))
					return false;
		} else if (!there) {
			if (!edit_entry(addition, section, name, value, false, err))
				return false;
		} else if (!json_equal(there, value)) {
			addition_leave_out(addition,
			    CONFIG_FILE ": the desk has its own %s.%s", section, name);
		}
	}
	return true;
}

/* block is a top-level key with its lines. A new one is copied, comments and all. */
static bool
merge_block(Addition *addition, const char *block, GError **err)
{
	g_autoptr(Yaml) kit = yaml_parse(block, CONFIG_FILE, 1, err);
	g_autofree char *text = kit ? addition_read(addition, CONFIG_FILE, err) : NULL;
	g_autoptr(Config) config = text ? config_parse(text, err) : NULL;
	if (!config)
		return false;
	const char *key = json_object_iter_key(json_object_iter(kit->root));
	/* A kit's time zone would move every timer that the desk has. */
	if (!key || g_str_equal(key, "timezone"))
		return true;
	json_t *ours = json_object_get(kit->root, key), *theirs = config_get(config, key);
	if (!theirs) {
		g_autofree char *both =
		    g_strconcat(g_strchomp(text), "\n\n", block, "\n", NULL);
		g_autoptr(Config) joined = config_parse(both, NULL);
		if (joined) {
			addition_edit(addition, CONFIG_FILE, both);
			return true;
		}
	}
	if (!json_is_object(ours) && !json_equal(ours, theirs))
		addition_leave_out(
		    addition, CONFIG_FILE ": the desk has its own %s", key);
	return merge_entries(addition, key, ours, theirs, err);
}

bool
kit_config_merge(Addition *addition, const char *text, GError **err)
{
	g_auto(GStrv) blocks = g_regex_split_simple("\\n(?=[a-z]+:)", text, 0, 0);
	for (char **block = blocks; *block; block++)
		if (!merge_block(addition, g_strchomp(*block), err))
			return false;
	return true;
}
