/*
 * config.h - nightdesk.yaml.
 *
 * Only the keys that everyone needs are read here. Each other section belongs
 * to one module, which checks it with yaml_check() and then reads it.
 */
#pragma once

#include "base/clock.h"
#include "base/yaml.h"

#define CONFIG_FILE "nightdesk.yaml"

typedef struct {
	Yaml *yaml;
	char *text;
	GTimeZone *zone;
	int workers;
	GTimeSpan dedupe;
} Config;

Config *config_parse(const char *text, GError **err);
Config *config_load(int root, GError **err);
void config_free(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)

/* A top-level section, or NULL. It lives as long as config. */
json_t *config_get(const Config *config, const char *key);
