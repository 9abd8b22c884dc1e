/* schema_scalar.c - the keywords that hold no schema: types, choices and bounds. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/number.h"
#include "base/schema_internal.h"

static bool
has_type(const json_t *value, const char *type)
{
	static const char *const names[] = {
		[JSON_OBJECT] = "object",
		[JSON_ARRAY] = "array",
		[JSON_STRING] = "string",
		[JSON_INTEGER] = "integer",
		[JSON_REAL] = "number",
		[JSON_TRUE] = "boolean",
		[JSON_FALSE] = "boolean",
		[JSON_NULL] = "null",
	};
	if (g_strcmp0(type, "number") == 0)
		return json_is_number(value);
	if (g_strcmp0(type, "integer") == 0 && json_is_real(value))
		return json_real_value(value) == floor(json_real_value(value));
	return g_strcmp0(type, names[json_typeof(value)]) == 0;
}

static bool
check_type(const json_t *schema, const json_t *value, const char *path, GError **err)
{
	const json_t *type = json_object_get(schema, "type");
	if (json_is_null(value) && field_bool(schema, "nullable"))
		return true;
	if (json_is_string(type))
		return has_type(value, json_string_value(type)) ||
		    schema_fail(err, path, "must be of type %s", json_string_value(type));
	for (size_t i = 0; i < json_array_size(type); i++) {
		/* YAML reads the null in [string, null] as no string. */
		const json_t *name = json_array_get(type, i);
		if (has_type(
		        value, json_is_null(name) ? "null" : json_string_value(name)))
			return true;
	}
	if (!json_is_array(type))
		return true;
	g_autofree char *types = strings_join(type, " or ");
	return schema_fail(err, path, "must be of type %s", types);
}

static bool
check_choice(const json_t *schema, const json_t *value, const char *path, GError **err)
{
	const json_t *only = json_object_get(schema, "const");
	if (only && !json_same(only, value)) {
		g_autofree char *text = json_to_text(only);
		return schema_fail(err, path, "must be %s", text);
	}
	const json_t *choices = json_object_get(schema, "enum");
	if (!json_is_array(choices))
		return true;
	for (size_t i = 0; i < json_array_size(choices); i++)
		if (json_same(json_array_get(choices, i), value))
			return true;
	g_autofree char *list = strings_join(choices, ", ");
	return schema_fail(err, path, "must be one of %s", list);
}

bool
schema_read_bound(const json_t *bound, long double *value)
{
	const char *text = json_string_value(bound);
	const char *digits = text ? text + (*text == '-') : "";
	if (*digits && !digits[strspn(digits, G_CSET_DIGITS)])
		*value = strtold(text, NULL);
	else if (json_is_number(bound))
		*value = number_value(bound);
	else
		return false;
	return true;
}

/* sign is 1 for a lower bound and -1 for an upper one. */
static bool
check_bound(const json_t *bound, long double amount, int sign, bool exclusive,
    const char *unit, const char *path, GError **err)
{
	long double limit = 0;
	if (!schema_read_bound(bound, &limit) || sign * amount > sign * limit ||
	    (amount == limit && !exclusive))
		return true;
	g_autofree char *text = json_to_text(bound);
	const char *relation = exclusive ? (sign > 0 ? "more than" : "less than")
	                                 : (sign > 0 ? "at least" : "at most");
	return schema_fail(err, path, "must be %s %s%s", relation,
	    json_string_value(bound) ?: text, unit);
}

static bool
check_size(const json_t *schema, size_t size, const char *least, const char *most,
    const char *unit, const char *path, GError **err)
{
	return check_bound(
	           json_object_get(schema, least), size, 1, false, unit, path, err) &&
	    check_bound(json_object_get(schema, most), size, -1, false, unit, path, err);
}

static bool
check_number(const json_t *schema, const json_t *number, const char *path, GError **err)
{
	static const struct {
		const char *inclusive, *exclusive;
		int sign;
	} sides[] = { { "minimum", "exclusiveMinimum", 1 },
		{ "maximum", "exclusiveMaximum", -1 } };
	for (size_t i = 0; i < G_N_ELEMENTS(sides); i++) {
		const json_t *exclusive = json_object_get(schema, sides[i].exclusive);
		if (!check_bound(exclusive, number_value(number), sides[i].sign, true, "",
		        path, err) ||
		    !check_bound(json_object_get(schema, sides[i].inclusive),
		        number_value(number), sides[i].sign, json_is_true(exclusive), "",
		        path, err))
			return false;
	}
	const json_t *divisor = json_object_get(schema, "multipleOf");
	if (json_number_value(divisor) <= 0 || number_is_multiple(number, divisor))
		return true;
	g_autofree char *text = json_to_text(divisor);
	return schema_fail(err, path, "must be a multiple of %s", text);
}

static bool
check_string(Validation *validation, const json_t *schema, const json_t *string,
    const char *path, GError **err)
{
	const char *text = json_string_value(string),
	           *pattern = field_str(schema, "pattern");
	if (pattern && !schema_matches(validation, pattern, text))
		return schema_fail(err, path, "must match %s", pattern);

	g_autoptr(GError) problem = NULL;
	GTimeSpan span = 0;
	if (field_is(schema, "format", "x-duration") &&
	    !duration_parse(text, &span, &problem))
		return schema_fail(err, path, "%s", problem->message);
	return check_size(schema, g_utf8_strlen(text, -1), "minLength", "maxLength",
	    " characters long", path, err);
}

static guint
hash_item(const void *item)
{
	return json_hash(item);
}

static gboolean
is_same_item(const void *a, const void *b)
{
	return json_same(a, b);
}

static bool
check_array(const json_t *schema, const json_t *array, const char *path, GError **err)
{
	g_autoptr(GHashTable) seen = field_bool(schema, "uniqueItems")
	    ? g_hash_table_new(hash_item, is_same_item)
	    : NULL;
	for (size_t i = 0; seen && i < json_array_size(array); i++)
		if (!g_hash_table_add(seen, json_array_get(array, i)))
			return schema_fail(
			    err, path, "must not repeat an item, as item %zu does", i);
	return check_size(schema, json_array_size(array), "minItems", "maxItems",
	    " items long", path, err);
}

bool
schema_check_scalars(Validation *validation, const json_t *schema, const json_t *value,
    const char *path, GError **err)
{
	if (!check_type(schema, value, path, err) ||
	    !check_choice(schema, value, path, err))
		return false;
	switch (json_typeof(value)) {
	case JSON_OBJECT:
		return check_size(schema, json_object_size(value), "minProperties",
		    "maxProperties", " keys long", path, err);
	case JSON_ARRAY:
		return check_array(schema, value, path, err);
	case JSON_STRING:
		return check_string(validation, schema, value, path, err);
	case JSON_INTEGER:
	case JSON_REAL:
		return check_number(schema, value, path, err);
	default:
		return true;
	}
}
