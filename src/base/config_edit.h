/*
 * config_edit.h - add a setting to nightdesk.yaml, and leave the rest as it is written.
 */
#pragma once

#include "base/json.h"

/* The config, with item first in the list section.name; a tool's rules, for instance. */
GBytes *config_edit_add(
    GBytes *config, const char *section, const char *name, json_t *item, GError **err);

/* The config, with section.name, which it lacks, set to value. */
GBytes *config_edit_set(
    GBytes *config, const char *section, const char *name, json_t *value, GError **err);
