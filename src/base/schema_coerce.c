/*
 * schema_coerce.c - take a model's arguments as it meant them.
 *
 * A value is replaced only if its schema refuses it and accepts the replacement, so
 * nothing that was valid changes its meaning.
 */
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/schema_internal.h"
#include "base/text.h"

/* Each level checks what is below it again, so only so many are tried. */
#define MAX_LEVELS 24
#define MAX_STEPS 100000

typedef struct {
	Validation validation;
	int levels, steps;
} Coercion;

static json_t *coerce(Coercion *coercion, const json_t *schema, json_t *value);

static bool
accepts(Coercion *coercion, const json_t *schema, const json_t *value)
{
	return validation_accepts(&coercion->validation, schema, value);
}

/* What a string spells, or NULL. A number is never taken for a string: 007 has lost its
 * zeros. */
static json_t *
other_reading(const json_t *value)
{
	if (!json_is_string(value))
		return NULL;
	g_autofree char *text = g_strstrip(g_strdup(json_string_value(value)));
	if (text_is_among(text, "true false"))
		return json_boolean(g_ascii_tolower(*text) == 't');
	return *text == '[' || *text == '{' ? json_from_exact(text, strlen(text), NULL)
	                                    : number_from_text(text);
}

static json_t *
coerce_members(Coercion *coercion, const json_t *schema, json_t *object)
{
	json_t *coerced = json_object();
	const char *key;
	json_t *value;
	json_object_foreach(object, key, value) {
		const json_t *own =
		    json_object_get(json_object_get(schema, "properties"), key);
		if (own && json_is_null(value) && !accepts(coercion, own, value) &&
		    !strings_have(json_object_get(schema, "required"), key))
			continue;
		if (!own && !json_object_get(schema, "patternProperties"))
			own = json_object_get(schema, "additionalProperties");
		json_object_set_new(coerced, key, coerce(coercion, own, value));
	}
	return coerced;
}

static json_t *
coerce_items(Coercion *coercion, const json_t *schema, json_t *array)
{
	json_t *coerced = json_array();
	for (size_t i = 0; i < json_array_size(array); i++)
		json_array_append_new(coerced,
		    coerce(coercion,
		        json_array_get(schema_first_items(schema), i)
		            ?: schema_other_items(schema),
		        json_array_get(array, i)));
	return coerced;
}

/* Takes value. A branch that accepts it as it is comes before one that would change it.
 */
static json_t *
coerce_branches(Coercion *coercion, const json_t *branches, json_t *value)
{
	g_autoptr(json_t) given = value;
	for (size_t i = 0; i < json_array_size(branches); i++)
		if (accepts(coercion, json_array_get(branches, i), given))
			return coerce(coercion, json_array_get(branches, i), given);
	for (size_t i = 0; i < json_array_size(branches); i++) {
		g_autoptr(json_t) tried =
		    coerce(coercion, json_array_get(branches, i), given);
		if (accepts(coercion, json_array_get(branches, i), tried))
			return g_steal_pointer(&tried);
	}
	return g_steal_pointer(&given);
}

/* Takes value. */
static json_t *
coerce_further(Coercion *coercion, const json_t *schema, json_t *value)
{
	g_autoptr(json_t) given = value;
	return coerce(coercion, schema, given);
}

static json_t *
coerce_parts(Coercion *coercion, const json_t *schema, json_t *given)
{
	double real = json_real_value(given);
	bool whole = json_is_real(given) && real == floor(real) && fabs(real) < 1e15;
	json_t *value = json_is_object(given) ? coerce_members(coercion, schema, given)
	    : json_is_array(given)            ? coerce_items(coercion, schema, given)
	    : whole && field_is(schema, "type", "integer")
	    ? json_integer((json_int_t)real)
	    : json_incref(given);
	value = coerce_further(
	    coercion, schema_resolve(&coercion->validation, schema, "$ref"), value);
	const json_t *all = json_object_get(schema, "allOf");
	for (size_t i = 0; i < json_array_size(all); i++)
		value = coerce_further(coercion, json_array_get(all, i), value);
	value = coerce_branches(coercion, json_object_get(schema, "anyOf"), value);
	return coerce_branches(coercion, json_object_get(schema, "oneOf"), value);
}

static json_t *
coerce(Coercion *coercion, const json_t *schema, json_t *value)
{
	if (!json_is_object(schema) || coercion->levels == MAX_LEVELS ||
	    ++coercion->steps > MAX_STEPS)
		return json_incref(value);
	bool scalar = !json_is_object(value) && !json_is_array(value);
	bool refused = scalar && !accepts(coercion, schema, value);
	g_autoptr(json_t) other = refused ? other_reading(value) : NULL;

	coercion->levels++;
	g_autoptr(json_t) coerced = coerce_parts(coercion, schema, other ?: value);
	coercion->levels--;
	/* A number out of bounds stays a number, so that the error names the bound. */
	bool taken = !other || accepts(coercion, schema, coerced) ||
	    (json_is_number(other) &&
	        text_is_among(field_str(schema, "type") ?: "", "number integer"));
	return json_incref(taken ? coerced : value);
}

json_t *
schema_coerce(const json_t *schema, json_t *value)
{
	Coercion coercion = { .validation.root = schema };
	json_t *coerced = coerce(&coercion, schema, value);
	validation_clear(&coercion.validation);
	return coerced;
}
