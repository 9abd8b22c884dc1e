/*
 * schema.h - check a value against a JSON Schema.
 *
 * Tools' arguments and our own files go through the same check. It knows type,
 * enum, const, properties, required, additionalProperties, items, the bounds on
 * numbers, lengths and counts, pattern, allOf, anyOf, oneOf, not, a $ref within
 * the schema, and "format": "x-duration". Other keywords are ignored.
 */
#pragma once

#include "base/json.h"

/* The error starts with the dotted path of what is wrong: "price.input: ". */
bool schema_check(
    const json_t *schema, const json_t *value, const char *path, GError **err);

/* What a "$ref" such as "#/$defs/NAME" stands for, or NULL. */
json_t *schema_follow(const json_t *root, const char *ref);

/* A dotted path with one more step. path may be "". */
char *schema_path(const char *path, const char *key);
