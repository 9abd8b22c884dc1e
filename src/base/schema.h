/*
 * schema.h - check a value against a JSON Schema.
 *
 * Tools' arguments and our own files go through the same check. It knows every keyword
 * of draft 2020-12 that asserts, and the older spellings that tools still send: items as
 * a list, additionalItems, dependencies, a boolean exclusiveMinimum, and nullable. It
 * loads no other document. Of formats it asserts only our own, "x-duration".
 */
#pragma once

#include "base/json.h"

/* The error starts with the dotted path of what is wrong: "price.input: ". */
bool schema_check(
    const json_t *schema, const json_t *value, const char *path, GError **err);

/*
 * value as the model that wrote it meant it, where the schema refuses it as it is:
 * "true" for true, "5" for 5, a list or an object in a string, null
 * for an optional member. An integer's 5.0 becomes 5. value itself does not change.
 */
json_t *schema_coerce(const json_t *schema, json_t *value);

/* What the schema asks for and schema_check() does not check, in words; or NULL. */
char *schema_unchecked(const json_t *schema);

/* What a "$ref" such as "#/$defs/NAME" stands for, or NULL. */
json_t *schema_follow(const json_t *root, const char *ref);

/* A dotted path with one more step. path may be "". */
char *schema_path(const char *path, const char *key);
