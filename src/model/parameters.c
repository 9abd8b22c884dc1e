#include "model/parameters.h"

#include "base/schema.h"

static const char *const combiners[] = { "allOf", "anyOf", "oneOf", NULL };

/* Keywords whose values are schemas or lists of them, and maps from names to them. */
static const char *const holders[] = { "allOf", "anyOf", "oneOf", "not", "if", "then",
	"else", "items", "prefixItems", "contains", "additionalProperties",
	"propertyNames", NULL };
static const char *const maps[] = { "properties", "patternProperties", "$defs",
	"definitions", NULL };

static const char *const refused_at_root[] = { "allOf", "anyOf", "oneOf", "not", "enum",
	"const", "$ref", "$schema", NULL };

static void
tidy(json_t *schema)
{
	for (size_t i = 0; i < json_array_size(schema); i++)
		tidy(json_array_get(schema, i));

	const char *key, *name;
	json_t *value, *inner;
	void *next;
	json_object_foreach_safe(schema, next, key, value) {
		if (g_str_has_prefix(key, "x-"))
			json_object_del(schema, key);
		else if (g_strv_contains(holders, key))
			tidy(value);
		else if (g_strv_contains(maps, key))
			json_object_foreach(value, name, inner)
				tidy(inner);
	}

	const char *format = field_str(schema, "format");
	if (format && g_str_has_prefix(format, "x-"))
		json_object_del(schema, "format");
	bool list = field_is(schema, "type", "array") ||
	    strings_have(json_object_get(schema, "type"), "array");
	if (list && !json_object_get(schema, "items"))
		json_object_set_new(schema, "items", json_object());
}

static void
lift(json_t *root, json_t *branch, bool binding)
{
	if (field_str(branch, "$ref"))
		branch = schema_follow(root, field_str(branch, "$ref"));
	if (branch == root)
		return;
	json_object_update_missing(
	    json_object_get(root, "properties"), json_object_get(branch, "properties"));

	json_t *required = json_object_get(branch, "required");
	if (!binding || !json_is_array(required))
		return;
	if (!json_is_array(json_object_get(root, "required")))
		json_object_set_new(root, "required", json_array());
	for (size_t i = 0; i < json_array_size(required); i++)
		if (json_is_string(json_array_get(required, i)))
			strings_add(json_object_get(root, "required"),
			    json_string_value(json_array_get(required, i)));
}

json_t *
parameters_for_wire(const json_t *schema)
{
	json_t *root = json_is_object(schema) ? json_deep_copy(schema) : json_object();
	tidy(root);
	json_object_set_new(root, "type", json_string("object"));
	if (!json_is_object(json_object_get(root, "properties")))
		json_object_set_new(root, "properties", json_object());

	/* The root must be a plain object, so it takes in its branches' properties. */
	lift(root, root, true);
	for (const char *const *combiner = combiners; *combiner; combiner++) {
		json_t *branches = json_object_get(root, *combiner);
		for (size_t i = 0; i < json_array_size(branches); i++)
			lift(root, json_array_get(branches, i),
			    g_str_equal(*combiner, "allOf"));
	}
	for (const char *const *keyword = refused_at_root; *keyword; keyword++)
		json_object_del(root, *keyword);
	return root;
}
