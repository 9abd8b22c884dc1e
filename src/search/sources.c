#include "search/sources.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/layout.h"
#include "sys/sandbox.h"

/* clang-format off */
static const char knowledge_schema[] = JSON_TEXT({
	"type": "array", "maxItems": 64, "items": {"type": "string", "minLength": 1}
});

static const char embeddings_schema[] = JSON_TEXT({
	"type": "object",
	"additionalProperties": false,
	"required": ["url", "name"],
	"properties": {
		"url": {"type": "string", "pattern": "^https?://"},
		"name": {"type": "string", "minLength": 1},
		"key": {"type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]*$"},
		"price": {"type": "object", "additionalProperties": false, "required": ["input"],
			"properties": {"input": {"type": "number", "minimum": 0}, "output": {}}},
		"remote": {"type": "boolean"},
		"private": {"type": "boolean"},
		"threads": {"type": "boolean"}
	}
});
/* clang-format on */

bool
sources_check(Config *config, GError **err)
{
	return yaml_check(config->yaml, "knowledge", knowledge_schema, err) &&
	    yaml_check(config->yaml, "embeddings", embeddings_schema, err);
}

/* Resolves symlinks, so that no other name for the desk gets its secrets indexed. */
static char *
resolve(const char *typed, const char *base)
{
	g_autofree char *absolute = sandbox_expand(base, typed);
	char *real = realpath(absolute, NULL);
	return real ? real : g_steal_pointer(&absolute);
}

static void
add_folder(GPtrArray *folders, char *folder)
{
	for (guint i = folders->len; i-- > 0;)
		if (path_within(folders->pdata[i], folder))
			g_ptr_array_remove_index(folders, i);
	for (guint i = 0; i < folders->len; i++)
		if (path_within(folder, folders->pdata[i]))
			return;
	g_ptr_array_add(folders, g_strdup(folder));
}

static char **
roots_of(const json_t *knowledge, const char *desk)
{
	GPtrArray *roots = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < json_array_size(knowledge); i++) {
		g_autofree char *folder =
		    resolve(json_string_value(json_array_get(knowledge, i)), desk);
		if (!path_within(folder, desk) && !g_str_equal(folder, "/"))
			add_folder(roots, folder);
	}
	g_ptr_array_insert(roots, 0, g_strdup(MEMORY_DIR));
	g_ptr_array_insert(roots, 1, g_strdup(THREADS_DIR));
	g_ptr_array_add(roots, NULL);
	return (char **)g_ptr_array_free(roots, FALSE);
}

static void
add_secret_names(json_t *names, json_t *section)
{
	const char *key;
	json_t *value;
	json_object_foreach(section, key, value) {
		bool names_one = g_str_equal(key, "key") || g_str_equal(key, "secret") ||
		    g_str_equal(key, "token");
		if (names_one && json_is_string(value))
			strings_add(names, json_string_value(value));
		add_secret_names(names, value);
	}
	for (size_t i = 0; i < json_array_size(section); i++)
		add_secret_names(names, json_array_get(section, i));
}

Sources *
sources_new(const Config *config, int root, const char *path)
{
	Sources *sources = g_atomic_rc_box_new0(Sources);
	sources->root = root;
	sources->path = g_strdup(path);
	sources->real = resolve(path, NULL);
	sources->roots = roots_of(config_get(config, "knowledge"), sources->real);
	sources->folders = sources->roots + 2;
	sources->zone = g_time_zone_ref(config->zone);
	const char *zone = field_str(config->yaml->root, "timezone");
	sources->zone_name = g_strdup(zone ? zone : "");
	sources->secret_names = json_array();
	add_secret_names(sources->secret_names, config->yaml->root);
	sources->converters = json_deep_copy(config_get(config, "convert"));
	sources->embeddings = json_deep_copy(config_get(config, "embeddings"));
	sources->embedded = SOURCE_NOTE | SOURCE_KNOWLEDGE |
	    (field_bool(sources->embeddings, "private") ? SOURCE_PRIVATE : 0) |
	    (field_bool(sources->embeddings, "threads") ? SOURCE_THREAD | SOURCE_EXCERPT
	                                                : 0);
	return sources;
}

bool
sources_lead_home(const Sources *sources, const char *path)
{
	return path_within(path, sources->real);
}

Sources *
sources_ref(Sources *sources)
{
	return g_atomic_rc_box_acquire(sources);
}

static void
sources_clear(void *data)
{
	Sources *sources = data;
	g_free(sources->path);
	g_free(sources->real);
	g_strfreev(sources->roots);
	g_time_zone_unref(sources->zone);
	g_free(sources->zone_name);
	json_decref(sources->secret_names);
	json_decref(sources->converters);
	json_decref(sources->embeddings);
}

void
sources_unref(Sources *sources)
{
	g_atomic_rc_box_release_full(sources, sources_clear);
}

Secrets *
sources_secrets(const Sources *sources)
{
	Secrets *secrets = secrets_load(sources->root);
	for (size_t i = 0; i < json_array_size(sources->secret_names); i++)
		secrets_get(secrets,
		    json_string_value(json_array_get(sources->secret_names, i)), NULL);
	return secrets;
}

SourceKind
source_kind(const char *path)
{
	if (path_within(path, THREADS_DIR))
		return SOURCE_THREAD;
	if (path_within(path, MEMORY_DIR "/private"))
		return SOURCE_PRIVATE;
	if (g_path_is_absolute(path) || path_within(path, MEMORY_DIR "/knowledge"))
		return SOURCE_KNOWLEDGE;
	return SOURCE_NOTE;
}
