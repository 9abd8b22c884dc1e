/*
 * yaml.h - a YAML mapping as JSON that remembers where each part was written.
 *
 * Parts are named by dotted paths, such as "model.price.input" or "read.0".
 */
#pragma once

#include "base/json.h"

typedef struct {
	json_t *root; /* always an object */
	char *name;
	GHashTable *places;
} Yaml;

/* Text from a web page has no-break spaces. Up to a line's first quote they go plain. */
char *yaml_plain_spaces(const char *text, size_t size);

/* first_line is the line of the file on which text starts. Errors start "name:LINE: ". */
Yaml *yaml_parse(const char *text, const char *name, int first_line, GError **err);
void yaml_destroy(Yaml *yaml);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Yaml, yaml_destroy)

/* What a scalar without quotes means: null, a boolean, a number or else a string. */
json_t *yaml_scalar(const char *text);

/* The text of the scalar at path, such as "007"; NULL if nothing is there. */
const char *yaml_typed(const Yaml *yaml, const char *path);

/*
 * Checks the whole (key is NULL) or one top-level key, if present, against a
 * schema of schema.h. First it reads what was typed as the schema means it:
 * 007 as a string, yes as true, High as high, one item as a list of one, a key
 * in any letter case, and a key without a value as absent.
 */
bool yaml_check(Yaml *yaml, const char *key, const char *schema_text, GError **err);

/* The same for the whole, where many files share a schema: see json_constant(). */
bool yaml_check_whole(Yaml *yaml, json_t *schema, GError **err);

/* Puts "name:LINE: " before an error that starts with "PATH: ". Returns false. */
bool yaml_blame(const Yaml *yaml, GError **err);
