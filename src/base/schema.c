#include "base/schema.h"

#include <string.h>

#include "base/error.h"
#include "base/schema_internal.h"
#include "base/text.h"

/* Bounds the work that a schema which refers to itself can ask for. */
#define MAX_REFS 100000

/* A value that is being checked. */
typedef struct {
	const json_t *value;
	const char *path;
	/*
	 * The members or items that some schema has dealt with, by their key's address or
	 * their index plus one. NULL unless an "unevaluated" keyword will ask.
	 */
	GHashTable *evaluated;
} Instance;

static bool apply(
    Validation *validation, const json_t *schema, Instance it, GError **err);

char *
schema_path(const char *path, const char *key)
{
	return g_strconcat(path, *path ? "." : "", key, NULL);
}

bool
schema_fail(GError **err, const char *path, const char *format, ...)
{
	if (!err)
		return false;
	va_list args;
	va_start(args, format);
	g_autofree char *why = g_strdup_vprintf(format, args);
	va_end(args);
	return fail(err, EX_DATAERR, "%s%s%s", path, *path ? ": " : "", why);
}

bool
validation_abort(Validation *validation, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	if (!validation->abort_reason)
		validation->abort_reason = g_strdup_vprintf(format, args);
	va_end(args);
	return false;
}

void
validation_clear(Validation *validation)
{
	g_free(validation->abort_reason);
	g_clear_pointer(&validation->bases, g_hash_table_unref);
	g_clear_pointer(&validation->targets, g_hash_table_unref);
	g_clear_pointer(&validation->regexes, g_hash_table_unref);
}

bool
validation_accepts(Validation *validation, const json_t *schema, const json_t *value)
{
	return apply(validation, schema, (Instance){ value, "", NULL }, NULL);
}

static void
mark_evaluated(Instance it, const void *part)
{
	if (it.evaluated)
		g_hash_table_add(it.evaluated, (void *)part);
}

static bool
apply_to_item(
    Validation *validation, const json_t *schema, Instance it, size_t index, GError **err)
{
	g_autofree char *path = err ? g_strdup_printf("%s.%zu", it.path, index) : NULL;
	if (!apply(validation, schema,
	        (Instance){ json_array_get(it.value, index), path ?: "", NULL }, err))
		return false;
	mark_evaluated(it, GSIZE_TO_POINTER(index + 1));
	return true;
}

const json_t *
schema_first_items(const json_t *schema)
{
	const json_t *items = json_object_get(schema, "items");
	return json_is_array(items) ? items : json_object_get(schema, "prefixItems");
}

const json_t *
schema_other_items(const json_t *schema)
{
	const json_t *items = json_object_get(schema, "items");
	return json_is_array(items) ? json_object_get(schema, "additionalItems") : items;
}

static bool
check_contains(Validation *validation, const json_t *schema, Instance it, GError **err)
{
	const json_t *wanted = json_object_get(schema, "contains");
	if (!wanted)
		return true;
	long double count = 0, least = 1, most = G_MAXINT32;
	for (size_t i = 0; i < json_array_size(it.value); i++)
		count += apply_to_item(validation, wanted, it, i, NULL);
	schema_read_bound(json_object_get(schema, "minContains"), &least);
	schema_read_bound(json_object_get(schema, "maxContains"), &most);
	return (count >= least && count <= most) ||
	    schema_fail(err, it.path, "must have at %s %.0Lf items that fit 'contains'",
	        count < least ? "least" : "most", count < least ? least : most);
}

static bool
check_items(Validation *validation, const json_t *schema, Instance it, GError **err)
{
	const json_t *first = schema_first_items(schema),
	             *others = schema_other_items(schema);
	for (size_t i = 0; i < json_array_size(it.value); i++) {
		const json_t *own = json_array_get(first, i) ?: others;
		if (own && !apply_to_item(validation, own, it, i, err))
			return false;
	}
	return check_contains(validation, schema, it, err);
}

static bool
fail_unknown_key(const json_t *schema, const char *key, const char *path, GError **err)
{
	g_autofree const char **known = json_keys(json_object_get(schema, "properties"));
	const char *likely = err ? text_suggest(key, known) : NULL;
	if (likely)
		return schema_fail(err, path, "unknown key; did you mean '%s'?", likely);
	g_autofree char *list = g_strjoinv(", ", (char **)known);
	return schema_fail(
	    err, path, "unknown key%s%s", *list ? "; the keys are: " : "", list);
}

/* key must be the object's own copy. */
static bool
apply_to_member(Validation *validation, const json_t *schema, Instance it,
    const char *key, GError **err)
{
	g_autofree char *path = err ? schema_path(it.path, key) : NULL;
	mark_evaluated(it, key);
	return apply(validation, schema,
	    (Instance){ json_object_get(it.value, key), path ?: "", NULL }, err);
}

/* Applies schema's keyword, if it has it, to a member that nothing else has named. */
static bool
check_other_member(Validation *validation, const json_t *schema, const char *keyword,
    Instance it, const char *key, GError **err)
{
	const json_t *others = json_object_get(schema, keyword);
	if (!json_is_false(others))
		return !others || apply_to_member(validation, others, it, key, err);
	g_autofree char *path = schema_path(it.path, key);
	return fail_unknown_key(schema, key, path, err);
}

static bool
check_member(Validation *validation, const json_t *schema, Instance it, const char *key,
    GError **err)
{
	const json_t *own = json_object_get(json_object_get(schema, "properties"), key);
	if (own && !apply_to_member(validation, own, it, key, err))
		return false;
	bool named = own != NULL;
	const char *pattern;
	json_t *patterned;
	json_object_foreach(
	    json_object_get(schema, "patternProperties"), pattern, patterned) {
		if (!schema_matches(validation, pattern, key))
			continue;
		named = true;
		if (!apply_to_member(validation, patterned, it, key, err))
			return false;
	}
	return named ||
	    check_other_member(validation, schema, "additionalProperties", it, key, err);
}

/* because is the key whose presence asks for them, or NULL. */
static bool
check_required(const json_t *keys, Instance it, const char *because, GError **err)
{
	for (size_t i = 0; i < json_array_size(keys); i++) {
		const char *key = json_string_value(json_array_get(keys, i));
		if (!key || json_object_get(it.value, key))
			continue;
		return because ? schema_fail(err, it.path, "'%s' is required with '%s'",
		                     key, because)
		               : schema_fail(err, it.path, "'%s' is required", key);
	}
	return true;
}

static bool
check_dependencies(
    Validation *validation, json_t *dependencies, Instance it, GError **err)
{
	const char *key;
	json_t *needs;
	json_object_foreach(dependencies, key, needs)
		if (json_object_get(it.value, key) &&
		    !(check_required(needs, it, key, err) &&
		        apply(validation, needs, it, err)))
			return false;
	return true;
}

static bool
check_members(Validation *validation, const json_t *schema, Instance it, GError **err)
{
	static const char *const dependent[] = { "dependentRequired", "dependentSchemas",
		"dependencies" };
	const json_t *names = json_object_get(schema, "propertyNames");
	const char *key;
	json_t *value;
	json_object_foreach((json_t *)it.value, key, value) {
		g_autoptr(json_t) name = names ? json_string(key) : NULL;
		g_autofree char *path = names ? g_strdup_printf("%s%sthe key '%s'",
		                                    it.path, *it.path ? ": " : "", key)
		                              : NULL;
		if (!apply(validation, names, (Instance){ name, path, NULL }, err) ||
		    !check_member(validation, schema, it, key, err))
			return false;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(dependent); i++)
		if (!check_dependencies(
		        validation, json_object_get(schema, dependent[i]), it, err))
			return false;
	return check_required(json_object_get(schema, "required"), it, NULL, err);
}

static bool
check_reference(Validation *validation, const json_t *schema, const char *keyword,
    Instance it, GError **err)
{
	if (!json_object_get(schema, keyword))
		return true;
	if (++validation->refs > MAX_REFS)
		return validation_abort(
		    validation, "the schema is too intricate to check");
	return apply(validation, schema_resolve(validation, schema, keyword), it, err);
}

static size_t
count_matches(Validation *validation, const json_t *schemas, Instance it)
{
	size_t matches = 0;
	for (size_t i = 0; i < json_array_size(schemas); i++)
		matches += apply(validation, json_array_get(schemas, i), it, NULL);
	return matches;
}

/* The keywords that apply other schemas to the same value. */
static bool
check_in_place(Validation *validation, const json_t *schema, Instance it, GError **err)
{
	if (!check_reference(validation, schema, "$ref", it, err) ||
	    !check_reference(validation, schema, "$dynamicRef", it, err))
		return false;

	const json_t *all = json_object_get(schema, "allOf");
	for (size_t i = 0; i < json_array_size(all); i++)
		if (!apply(validation, json_array_get(all, i), it, err))
			return false;

	const json_t *condition = json_object_get(schema, "if");
	if (condition) {
		const char *branch =
		    apply(validation, condition, it, NULL) ? "then" : "else";
		if (!apply(validation, json_object_get(schema, branch), it, err))
			return false;
	}

	const json_t *any = json_object_get(schema, "anyOf");
	const json_t *one = json_object_get(schema, "oneOf");
	const json_t *none = json_object_get(schema, "not");
	size_t matches = one ? count_matches(validation, one, it) : 1;
	if (matches > 1)
		return schema_fail(
		    err, it.path, "must have only one of the forms in 'oneOf'");
	if (!matches || (any && !count_matches(validation, any, it)) ||
	    (none && validation_accepts(validation, none, it.value)))
		return schema_fail(
		    err, it.path, "has none of the forms that are allowed");
	return true;
}

static bool
check_unevaluated(Validation *validation, const json_t *schema, Instance it, GError **err)
{
	const json_t *items = json_object_get(schema, "unevaluatedItems");
	for (size_t i = 0; items && i < json_array_size(it.value); i++)
		if (!g_hash_table_contains(it.evaluated, GSIZE_TO_POINTER(i + 1)) &&
		    !apply_to_item(validation, items, it, i, err))
			return false;
	const char *key;
	json_t *value;
	json_object_foreach((json_t *)it.value, key, value)
		if (!g_hash_table_contains(it.evaluated, key) &&
		    !check_other_member(
		        validation, schema, "unevaluatedProperties", it, key, err))
			return false;
	return true;
}

static void
copy_evaluated(void *part, G_GNUC_UNUSED void *same, void *outer)
{
	g_hash_table_add(outer, part);
}

/* A schema that is NULL, or no schema, allows anything. */
static bool
apply(Validation *validation, const json_t *schema, Instance it, GError **err)
{
	if (validation->abort_reason)
		return false;
	if (!json_is_object(schema))
		return !json_is_false(schema) ||
		    schema_fail(err, it.path, "is not allowed");
	if (validation->depth == SCHEMA_MAX_DEPTH)
		return validation_abort(
		    validation, "is nested more than %d deep", SCHEMA_MAX_DEPTH);

	/* What a schema has evaluated counts for the one around it only if it passes. */
	GHashTable *outer = it.evaluated;
	bool tracks = outer || json_object_get(schema, "unevaluatedItems") ||
	    json_object_get(schema, "unevaluatedProperties");
	g_autoptr(GHashTable) own = tracks ? g_hash_table_new(NULL, NULL) : NULL;
	it.evaluated = own;

	validation->scope[validation->depth++] = schema;
	bool ok = schema_check_scalars(validation, schema, it.value, it.path, err) &&
	    (!json_is_array(it.value) || check_items(validation, schema, it, err)) &&
	    (!json_is_object(it.value) || check_members(validation, schema, it, err)) &&
	    check_in_place(validation, schema, it, err) &&
	    (!own || check_unevaluated(validation, schema, it, err));
	validation->depth--;
	if (ok && outer)
		g_hash_table_foreach(own, copy_evaluated, outer);
	return ok;
}

bool
schema_check(const json_t *schema, const json_t *value, const char *path, GError **err)
{
	g_auto(Validation) validation = { .root = schema };
	bool fits = apply(&validation, schema, (Instance){ value, path, NULL }, err);
	if (!validation.abort_reason)
		return fits;
	g_clear_error(err);
	return schema_fail(err, path, "%s", validation.abort_reason);
}
