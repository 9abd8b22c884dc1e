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

/* The entries by normal name. The shipped file needs no check: a test makes that. */
static json_t *
read_prices(int dir, const char *path, bool check, GError **err)
{
	g_autofree char *text = file_read_text(dir, path, MIB, err);
	g_autoptr(Yaml) yaml = text ? yaml_parse(text, path, 1, err) : NULL;
	if (!yaml || (check && !yaml_check(yaml, NULL, schema, err)))
		return NULL;
	json_t *prices = json_object(), *entry;
	const char *name;
	json_object_foreach(yaml->root, name, entry) {
		g_autofree char *key = normal_name(name);
		json_object_set(prices, key, entry);
	}
	return prices;
}

static void *
read_shipped(G_GNUC_UNUSED void *data)
{
	g_autofree char *path = file_beside_program("share/skel/" PRICES_FILE);
	return read_prices(AT_FDCWD, path, false, NULL);
}

bool
prices_check(int root, GError **err)
{
	if (!file_exists(root, PRICES_FILE))
		return true;
	g_autoptr(json_t) prices = read_prices(root, PRICES_FILE, true, err);
	return prices != NULL;
}

/* A name is never matched by its start alone: gpt-5-pro costs twelve times gpt-5. */
static const json_t *
find_entry(const json_t *prices, const char *provider, const char *name)
{
	if (!prices)
		return NULL;
	g_autofree char *exact = normal_name(name);
	g_auto(GStrv) undated = g_regex_split_simple(
	    "(-latest|[-@]\\d{4}-?\\d\\d-?\\d\\d)?(-v\\d+:\\d+)?$", exact, 0, 0);
	for (int i = 0; i < 2 && undated[0]; i++) {
		const char *whole = i ? undated[0] : exact;
		g_autofree char *hosted = g_strconcat(provider ?: "", "/", whole, NULL);
		/* Gateways put the maker first: anthropic/claude, us.anthropic.claude. */
		const char *slash = strrchr(whole, '/');
		const char *keys[] = { hosted, whole, slash ? slash + 1 : whole,
			strstr(whole, "claude-") ?: whole };
		for (size_t j = 0; j < G_N_ELEMENTS(keys); j++)
			if (json_object_get(prices, keys[j]))
				return json_object_get(prices, keys[j]);
	}
	return NULL;
}

json_t *
prices_find(int root, const char *provider, const char *name)
{
	static GOnce once = G_ONCE_INIT;
	const json_t *shipped =
	    find_entry(g_once(&once, read_shipped, NULL), provider, name);
	g_autoptr(json_t) prices =
	    root < 0 ? NULL : read_prices(root, PRICES_FILE, true, NULL);
	json_t *entry = json_deep_copy(find_entry(prices, provider, name) ?: shipped);
	if (entry && shipped && !json_object_get(entry, "window") &&
	    json_object_get(shipped, "window"))
		json_object_set_new(
		    entry, "window", json_integer(field_int(shipped, "window")));
	return entry;
}
