#include "base/schema.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

/* Bounds the work that a schema which refers to itself can ask for. */
#define MAX_DEPTH 64
#define MAX_REFS 100000

/* The steps that a pattern may take for each byte of a string, and for any string. */
#define STEPS_PER_BYTE 50
#define LEAST_STEPS 20000

typedef struct {
	const json_t *root;
	int depth, refs;
	char *abort_reason; /* once set, nothing passes, not even under "not" */
} Validation;

static bool check_value(Validation *validation, const json_t *schema, const json_t *value,
    const char *path, GError **err);

char *
schema_path(const char *path, const char *key)
{
	return g_strconcat(path, *path ? "." : "", key, NULL);
}

G_GNUC_PRINTF(3, 4)
static bool
fail_at(GError **err, const char *path, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *why = g_strdup_vprintf(format, args);
	va_end(args);
	return fail(err, EX_DATAERR, "%s%s%s", path, *path ? ": " : "", why);
}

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
check_type(const json_t *type, const json_t *value, const char *path, GError **err)
{
	if (json_is_string(type))
		return has_type(value, json_string_value(type)) ||
		    fail_at(err, path, "must be of type %s", json_string_value(type));
	for (size_t i = 0; i < json_array_size(type); i++)
		if (has_type(value, json_string_value(json_array_get(type, i))))
			return true;
	if (!json_is_array(type))
		return true;
	g_autofree char *types = strings_join(type, " or ");
	return fail_at(err, path, "must be of type %s", types);
}

static bool
check_choice(const json_t *schema, const json_t *value, const char *path, GError **err)
{
	const json_t *only = json_object_get(schema, "const");
	if (only && !json_equal(only, value)) {
		g_autofree char *text = json_to_text(only);
		return fail_at(err, path, "must be %s", text);
	}
	const json_t *choices = json_object_get(schema, "enum");
	if (!choices)
		return true;
	for (size_t i = 0; i < json_array_size(choices); i++)
		if (json_equal(json_array_get(choices, i), value))
			return true;
	g_autofree char *list = strings_join(choices, ", ");
	return fail_at(err, path, "must be one of %s", list);
}

static bool
check_bounds(const json_t *schema, double amount, const char *least, const char *most,
    const char *unit, const char *path, GError **err)
{
	if (json_object_get(schema, least) && amount < field_num(schema, least))
		return fail_at(
		    err, path, "must be at least %g%s", field_num(schema, least), unit);
	if (json_object_get(schema, most) && amount > field_num(schema, most))
		return fail_at(
		    err, path, "must be at most %g%s", field_num(schema, most), unit);
	return true;
}

static bool
check_number(const json_t *schema, double number, const char *path, GError **err)
{
	const json_t *above = json_object_get(schema, "exclusiveMinimum");
	const json_t *below = json_object_get(schema, "exclusiveMaximum");
	if (json_is_number(above) && number <= json_number_value(above))
		return fail_at(
		    err, path, "must be more than %g", json_number_value(above));
	if (json_is_number(below) && number >= json_number_value(below))
		return fail_at(
		    err, path, "must be less than %g", json_number_value(below));
	return check_bounds(schema, number, "minimum", "maximum", "", path, err);
}

/*
 * PCRE counts its steps anew at each place where it starts, and not at all in a repeat
 * that it has optimized. So it starts once, and optimizes none.
 */
static bool
check_pattern(Validation *validation, const char *pattern, const char *text,
    const char *path, GError **err)
{
	g_autofree char *bounded = g_strdup_printf(
	    "(*LIMIT_MATCH=%zu)(*LIMIT_HEAP=65536)(*NO_AUTO_POSSESS)\\A(?s:.*?)(?:%s)",
	    MIN(LEAST_STEPS + STEPS_PER_BYTE * strlen(text), G_MAXINT32), pattern);
	g_autoptr(GRegex) regex = g_regex_new(bounded, G_REGEX_DOLLAR_ENDONLY, 0, NULL);
	g_autoptr(GError) problem = NULL;
	if (regex && g_regex_match_full(regex, text, -1, 0, 0, NULL, &problem))
		return true;
	if (!regex || problem)
		validation->abort_reason = g_strdup_printf(regex
		        ? "the pattern %s takes too long on this text"
		        : "the schema's pattern %s is not a regular expression",
		    pattern);
	return fail_at(err, path, "must match %s", pattern);
}

static bool
check_string(Validation *validation, const json_t *schema, const char *text,
    const char *path, GError **err)
{
	const char *pattern = field_str(schema, "pattern");
	if (pattern && !check_pattern(validation, pattern, text, path, err))
		return false;

	g_autoptr(GError) problem = NULL;
	GTimeSpan span = 0;
	if (field_is(schema, "format", "x-duration") &&
	    !duration_parse(text, &span, &problem))
		return fail_at(err, path, "%s", problem->message);
	return check_bounds(schema, (double)g_utf8_strlen(text, -1), "minLength",
	    "maxLength", " characters long", path, err);
}

static bool
check_array(Validation *validation, const json_t *schema, const json_t *array,
    const char *path, GError **err)
{
	const json_t *items = json_object_get(schema, "items");
	size_t first = json_array_size(json_object_get(schema, "prefixItems"));
	for (size_t i = first; items && i < json_array_size(array); i++) {
		g_autofree char *inner = g_strdup_printf("%s.%zu", path, i);
		if (!check_value(validation, items, json_array_get(array, i), inner, err))
			return false;
	}
	return check_bounds(schema, (double)json_array_size(array), "minItems",
	    "maxItems", " items long", path, err);
}

static bool
fail_unknown_key(json_t *properties, const char *key, const char *path, GError **err)
{
	g_autofree const char **known = json_keys(properties);
	const char *likely = text_suggest(key, known);
	if (likely)
		return fail_at(err, path, "unknown key; did you mean '%s'?", likely);
	g_autofree char *list = g_strjoinv(", ", (char **)known);
	return fail_at(err, path, "unknown key; the keys are: %s", list);
}

static bool
check_object(Validation *validation, const json_t *schema, const json_t *object,
    const char *path, GError **err)
{
	json_t *properties = json_object_get(schema, "properties");
	/* Which keys are "additional" depends on the patterns, and those are not read. */
	const json_t *others = json_object_get(schema, "patternProperties")
	    ? NULL
	    : json_object_get(schema, "additionalProperties");
	const char *key;
	json_t *value;
	json_object_foreach((json_t *)object, key, value) {
		g_autofree char *inner = schema_path(path, key);
		const json_t *own = json_object_get(properties, key);
		if (!own && json_is_false(others))
			return fail_unknown_key(properties, key, inner, err);
		if (!check_value(validation, own ? own : others, value, inner, err))
			return false;
	}

	const json_t *required = json_object_get(schema, "required");
	for (size_t i = 0; i < json_array_size(required); i++) {
		key = json_string_value(json_array_get(required, i));
		if (key && !json_object_get(object, key))
			return fail_at(err, path, "'%s' is required", key);
	}
	return true;
}

json_t *
schema_follow(const json_t *root, const char *ref)
{
	g_auto(GStrv) steps = g_strsplit(ref, "/", -1);
	json_t *target = g_strcmp0(steps[0], "#") == 0 ? (json_t *)root : NULL;
	for (size_t i = 1; target && steps[i]; i++)
		target = json_object_get(target, steps[i]);
	return target;
}

static size_t
count_matches(Validation *validation, const json_t *schemas, const json_t *value)
{
	size_t fits = 0;
	for (size_t i = 0; i < json_array_size(schemas); i++)
		fits +=
		    check_value(validation, json_array_get(schemas, i), value, "", NULL);
	return fits;
}

static bool
check_combined(Validation *validation, const json_t *schema, const json_t *value,
    const char *path, GError **err)
{
	const char *ref = field_str(schema, "$ref");
	if (ref && ++validation->refs > MAX_REFS && !validation->abort_reason)
		validation->abort_reason =
		    g_strdup("the schema is too intricate to check");
	if (ref &&
	    !check_value(
	        validation, schema_follow(validation->root, ref), value, path, err))
		return false;

	const json_t *all = json_object_get(schema, "allOf");
	for (size_t i = 0; i < json_array_size(all); i++)
		if (!check_value(validation, json_array_get(all, i), value, path, err))
			return false;

	const json_t *any = json_object_get(schema, "anyOf");
	const json_t *one = json_object_get(schema, "oneOf");
	const json_t *none = json_object_get(schema, "not");
	if ((any && count_matches(validation, any, value) == 0) ||
	    (one && count_matches(validation, one, value) != 1) ||
	    (none && check_value(validation, none, value, "", NULL)))
		return fail_at(err, path, "has none of the forms that are allowed");
	return true;
}

static bool
check_own(Validation *validation, const json_t *schema, const json_t *value,
    const char *path, GError **err)
{
	switch (json_typeof(value)) {
	case JSON_OBJECT:
		return check_object(validation, schema, value, path, err);
	case JSON_ARRAY:
		return check_array(validation, schema, value, path, err);
	case JSON_STRING:
		return check_string(
		    validation, schema, json_string_value(value), path, err);
	case JSON_INTEGER:
	case JSON_REAL:
		return check_number(schema, json_number_value(value), path, err);
	default:
		return true;
	}
}

static bool
check_value(Validation *validation, const json_t *schema, const json_t *value,
    const char *path, GError **err)
{
	if (validation->abort_reason)
		return false;
	if (!json_is_object(schema))
		return !json_is_false(schema) || fail_at(err, path, "is not allowed");
	if (validation->depth == MAX_DEPTH)
		return fail_at(err, path, "is nested more than %d deep", MAX_DEPTH);

	validation->depth++;
	bool ok = check_type(json_object_get(schema, "type"), value, path, err) &&
	    check_choice(schema, value, path, err) &&
	    check_own(validation, schema, value, path, err) &&
	    check_combined(validation, schema, value, path, err);
	validation->depth--;
	return ok;
}

bool
schema_check(const json_t *schema, const json_t *value, const char *path, GError **err)
{
	Validation validation = { .root = schema };
	bool fits = check_value(&validation, schema, value, path, err);
	g_autofree char *abort_reason = validation.abort_reason;
	if (!abort_reason)
		return fits;
	g_clear_error(err);
	return fail_at(err, path, "%s", abort_reason);
}
