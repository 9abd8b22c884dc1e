/*
 * sources.h - what mail sources and webhook routes have in common.
 */
#pragma once

#include "base/config.h"
#include "base/event.h"
#include "base/limits.h"

/* Members of a schema's "properties". */
/* clang-format off */
#define SOURCE_PROPERTIES EVENT_PROPERTIES "," JSON_TEXT( \
	"paused": {"type": "boolean"}, \
	"tools": {"type": "array", "items": {"type": "string"}}, \
	"model": {"type": "string"}, \
	"limits":) LIMITS_SCHEMA
/* clang-format on */

/* What the schema cannot say of section.name. The error starts with a dotted path. */
bool source_check(
    const Config *config, const char *section, const char *name, GError **err);

/* The settings of a source's events. They borrow from name and options. */
ThreadSettings source_settings(const char *name, const json_t *options);
