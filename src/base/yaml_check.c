/* yaml_check.c - read what was typed as a schema means it, and then check it. */
#include "base/yaml.h"

#include <math.h>

#include "base/schema.h"
#include "base/text.h"

static json_t *coerce(
    const Yaml *yaml, const json_t *schema, json_t *value, const char *path);

static json_t *
coerce_object(const Yaml *yaml, const json_t *schema, json_t *object, const char *path)
{
	json_t *properties = json_object_get(schema, "properties");
	json_t *coerced = json_object();
	const char *key;
	json_t *value;
	json_object_foreach(object, key, value) {
		g_autofree char *folded =
		    g_strdelimit(g_ascii_strdown(key, -1), "-", '_');
		bool respelled = json_object_get(properties, folded) &&
		    !json_object_get(object, folded);
		const char *name = respelled ? folded : key;
		const json_t *own = json_object_get(properties, name);
		if (own && json_is_null(value))
			continue;
		g_autofree char *inner = schema_path(path, key);
		json_object_set_new(coerced, name,
		    coerce(yaml,
		        own ? own : json_object_get(schema, "additionalProperties"),
		        value, inner));
	}
	return coerced;
}

static json_t *
coerce_array(const Yaml *yaml, const json_t *items, json_t *value, const char *path)
{
	if (!json_is_array(value))
		return json_pack("[o]", coerce(yaml, items, value, path));
	json_t *coerced = json_array();
	for (size_t i = 0; i < json_array_size(value); i++) {
		g_autofree char *inner = g_strdup_printf("%s.%zu", path, i);
		json_array_append_new(
		    coerced, coerce(yaml, items, json_array_get(value, i), inner));
	}
	return coerced;
}

static json_t *
coerce_scalar(const json_t *schema, json_t *value, const char *typed)
{
	const json_t *choices = json_object_get(schema, "enum");
	for (size_t i = 0; i < json_array_size(choices); i++) {
		json_t *choice = json_array_get(choices, i);
		if (json_is_string(choice) &&
		    g_ascii_strcasecmp(json_string_value(choice), typed) == 0)
			return json_incref(choice);
	}
	if (field_is(schema, "type", "boolean") &&
	    text_is_among(typed, "true yes on false no off"))
		return json_boolean(text_is_among(typed, "true yes on"));
	if (field_is(schema, "type", "string"))
		return json_string(typed);
	if (!field_is(schema, "type", "integer") && !field_is(schema, "type", "number"))
		return json_incref(value);

	json_t *number = yaml_scalar(typed);
	double real = json_real_value(number);
	if (json_is_real(number) && fabs(real) < 1e15 && real == floor(real)) {
		json_decref(number);
		return json_integer((json_int_t)real);
	}
	return number;
}

static json_t *
coerce(const Yaml *yaml, const json_t *schema, json_t *value, const char *path)
{
	if (!json_is_object(schema))
		return json_incref(value);
	if (field_is(schema, "type", "array"))
		return coerce_array(yaml, json_object_get(schema, "items"), value, path);
	if (json_is_object(value))
		return coerce_object(yaml, schema, value, path);
	if (json_is_array(value))
		return json_incref(value);
	const char *typed = json_string_value(value) ?: yaml_typed(yaml, path);
	return typed ? coerce_scalar(schema, value, typed) : json_incref(value);
}

static bool
check(Yaml *yaml, const char *key, json_t *value, json_t *schema, GError **err)
{
	g_assert(schema);

	/* An unchanged value is kept, so that pointers into it outlive a second check. */
	g_autoptr(json_t) coerced = coerce(yaml, schema, value, key ? key : "");
	bool changed = !json_equal(coerced, value);
	if (changed && key) {
		json_object_set(yaml->root, key, coerced);
	} else if (changed) {
		json_object_clear(yaml->root);
		json_object_update(yaml->root, coerced);
	}
	return schema_check(schema, coerced, key ? key : "", err) ||
	    yaml_blame(yaml, err);
}

bool
yaml_check(Yaml *yaml, const char *key, const char *schema_text, GError **err)
{
	json_t *value = key ? json_object_get(yaml->root, key) : yaml->root;
	g_autoptr(json_t) schema = value ? json_loads(schema_text, 0, NULL) : NULL;
	return !value || check(yaml, key, value, schema, err);
}

bool
yaml_check_whole(Yaml *yaml, json_t *schema, GError **err)
{
	return check(yaml, NULL, yaml->root, schema, err);
}
