#include "base/config.h"

#include <string.h>

#include "base/error.h"
#include "base/file.h"

/* clang-format off */
static const char schema[] = JSON_TEXT({
	"additionalProperties": false,
	"properties": {
		"timezone": {"type": "string"},
		"workers": {"type": "integer", "minimum": 1, "maximum": 256},
		"dedupe": {"type": "string", "format": "x-duration"},
		"model": {}, "models": {}, "fallback": {}, "limits": {},
		"policy": {}, "approvals": {}, "approvers": {}, "fetch": {}, "sandbox": {},
		"convert": {}, "knowledge": {}, "embeddings": {}, "transcription": {}, "retention": {},
		"listen": {}, "page": {}, "webhooks": {}, "sources": {}, "channels": {}, "outbox": {},
		"mirror": {}
	}
});
/* clang-format on */

static bool
read_config(Config *config, GError **err)
{
	g_autofree char *text = yaml_plain_spaces(config->text, strlen(config->text));
	config->yaml = yaml_parse(text, CONFIG_FILE, 1, err);
	if (!config->yaml || !yaml_check(config->yaml, NULL, schema, err))
		return false;

	const json_t *root = config->yaml->root;
	config->workers =
	    field_int(root, "workers") ? (int)field_int(root, "workers") : 4;
	config->dedupe = duration_or(field_str(root, "dedupe"), 72 * G_TIME_SPAN_HOUR);
	const char *zone = field_str(root, "timezone");
	config->zone = zone ? zone_find(zone, err) : zone_local();
	if (!config->zone) {
		g_prefix_error(err, "timezone: ");
		return yaml_blame(config->yaml, err);
	}
	return true;
}

Config *
config_parse(const char *text, GError **err)
{
	g_autoptr(Config) config = g_new0(Config, 1);
	config->text = g_strdup(text);
	return read_config(config, err) ? g_steal_pointer(&config) : NULL;
}

Config *
config_load(int root, GError **err)
{
	g_autofree char *text = file_read_text(root, CONFIG_FILE, MIB, err);
	return text ? config_parse(text, err) : NULL;
}

void
config_free(Config *config)
{
	g_clear_pointer(&config->yaml, yaml_destroy);
	g_clear_pointer(&config->zone, g_time_zone_unref);
	g_free(config->text);
	g_free(config);
}

json_t *
config_get(const Config *config, const char *key)
{
	return json_object_get(config->yaml->root, key);
}
