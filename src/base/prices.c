#include "base/prices.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/yaml.h"

/* clang-format off */
static const char schema[] =
	"{\"additionalProperties\": {"
	JSON_TEXT("type": "object", "additionalProperties": false, "required": ["input", "output"],)
	"\"properties\": {" PRICE_PROPERTIES ","
	JSON_TEXT(
		"window": {"type": "integer", "minimum": 256, "maximum": 1000000000},
		"long_prompt": {"type": "integer", "minimum": 1},
		"long_rate": {"type": "number", "minimum": 1})
	"}}}";
/* clang-format on */

static char *
normal_name(const char *name)
{
	return g_strdelimit(g_ascii_strdown(name, -1), ".", '-');
}

/* The entries by normal name. */
static json_t *
parse_prices(const char *text, GError **err)
{
	g_autoptr(Yaml) yaml = text ? yaml_parse(text, PRICES_FILE, 1, err) : NULL;
	if (!yaml || !yaml_check(yaml, NULL, schema, err))
		return NULL;
	json_t *prices = json_object(), *entry;
	const char *name;
	json_object_foreach(yaml->root, name, entry) {
		g_autofree char *key = normal_name(name);
		json_object_set(prices, key, entry);
	}
	return prices;
}

static json_t *
read_own(int root, GError **err)
{
	g_autofree char *text = file_read_text(root, PRICES_FILE, MIB, err);
	return parse_prices(text, err);
}

/* The names under which a model may be listed, the most exact first. */
static json_t *
possible_keys(const char *provider, const char *name)
{
	json_t *keys = json_array();
	g_autofree char *exact = normal_name(name);
	g_auto(GStrv) undated = g_regex_split_simple(
	    "(-latest|[-@]\\d{4}-?\\d\\d-?\\d\\d)?(-v\\d+:\\d+)?$", exact, 0, 0);
	/* A name is never matched by its start alone: gpt-5-pro costs twelve times gpt-5.
	 */
	for (int i = 0; i < 2 && undated[0]; i++) {
		const char *whole = i ? undated[0] : exact, *slash = strrchr(whole, '/');
		g_autofree char *hosted = g_strconcat(provider ?: "", "/", whole, NULL);
		strings_add(keys, hosted);
		strings_add(keys, whole);
		/* Gateways put the maker first: anthropic/claude, us.anthropic.claude. */
		strings_add(keys, slash ? slash + 1 : whole);
		strings_add(keys, strstr(whole, "claude-") ?: whole);
	}
	return keys;
}

/* Parses only the line of the first of keys: the whole file would double status's time.
 */
static json_t *
read_shipped(const json_t *keys)
{
	g_autofree char *path = file_beside_program("share/skel/" PRICES_FILE);
	g_autofree char *text = file_read_text(AT_FDCWD, path, MIB, NULL);
	g_autofree char *normal = normal_name(text ?: "");
	for (size_t i = 0; i < json_array_size(keys); i++) {
		g_autofree char *start = g_strconcat(
		    "\n", json_string_value(json_array_get(keys, i)), ": {", NULL);
		const char *found = strstr(normal, start);
		if (!found)
			continue;
		g_autofree char *line =
		    g_strndup(text + (found + 1 - normal), strcspn(found + 1, "\n"));
		return parse_prices(line, NULL);
	}
	return NULL;
}

static json_t *
first_entry(const json_t *prices, const json_t *keys)
{
	json_t *entry = NULL;
	for (size_t i = 0; !entry && i < json_array_size(keys); i++)
		entry =
		    json_object_get(prices, json_string_value(json_array_get(keys, i)));
	return entry;
}

bool
prices_check(int root, GError **err)
{
	if (!file_exists(root, PRICES_FILE))
		return true;
	g_autoptr(json_t) prices = read_own(root, err);
	return prices != NULL;
}

json_t *
prices_find(int root, const char *provider, const char *name)
{
	g_autoptr(json_t) keys = possible_keys(provider, name);
	g_autoptr(json_t) own = root < 0 ? NULL : read_own(root, NULL);
	g_autoptr(json_t) shipped = read_shipped(keys);
	json_t *listed = first_entry(shipped, keys),
	       *entry = first_entry(own, keys) ?: listed;
	if (!json_object_get(entry, "window"))
		json_object_set(entry, "window", json_object_get(listed, "window"));
	return json_incref(entry);
}
