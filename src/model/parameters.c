#include "model/parameters.h"

#include <math.h>
#include <string.h>

#include "base/schema.h"

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.-"
#define LONGEST_NAME 64
#define LARGEST_BOUND 1e9
#define LONGEST_HINT 200

/* Bounds on what references are written out to: they may nest, or double at each level.
 */
#define DEEPEST 16
#define MOST_NODES 2000

typedef struct {
	const json_t *root;
	GPtrArray *open; /* the schemas that are being converted, outermost first */
	int nodes;
	json_t *renamed;
	json_t *names; /* every key in the schema, which no new name may be */
} Conversion;

static json_t *convert(Conversion *conversion, const json_t *schema);

static void
collect_keys(json_t *value, json_t *names)
{
	const char *key;
	json_t *inner;
	json_object_foreach(value, key, inner) {
		json_object_set(names, key, json_true());
		collect_keys(inner, names);
	}
	for (size_t i = 0; i < json_array_size(value); i++)
		collect_keys(json_array_get(value, i), names);
}

static char *
wire_name(Conversion *conversion, const char *name)
{
	size_t length = strlen(name);
	if (length && length <= LONGEST_NAME && strspn(name, NAME_CHARACTERS) == length)
		return g_strdup(name);
	if (!conversion->names)
		collect_keys(
		    (json_t *)conversion->root, conversion->names = json_object());

	g_autofree char *stem = g_strcanon(
	    g_strndup(length ? name : "_", LONGEST_NAME - 8), NAME_CHARACTERS, '_');
	for (int n = 1;; n++) {
		g_autofree char *wire =
		    n == 1 ? g_strdup(stem) : g_strdup_printf("%s_%d", stem, n);
		const char *taken = field_str(conversion->renamed, wire);
		if (taken ? g_str_equal(taken, name)
		          : !json_object_get(conversion->names, wire)) {
			field_set_str(conversion->renamed, wire, name);
			return g_steal_pointer(&wire);
		}
	}
}

static json_t *
member(json_t *plain, const char *key, json_t *(*make)(void))
{
	if (!json_object_get(plain, key))
		json_object_set_new(plain, key, make());
	return json_object_get(plain, key);
}

/* Says in the description what some API would refuse as a keyword. */
static void
add_hint(json_t *plain, const char *label, const json_t *value)
{
	g_autofree char *text =
	    value && !json_is_null(value) ? json_to_text(value) : NULL;
	const char *before = field_str(plain, "description");
	if (text && strlen(text) <= LONGEST_HINT)
		json_object_set_new(plain, "description",
		    json_sprintf(
		        "%s%s(%s %s)", before ?: "", before ? " " : "", label, text));
}

/* Gemini takes an enum only of strings. */
static void
add_choices(json_t *plain, const json_t *schema)
{
	g_autoptr(json_t) only = json_pack("[O]", json_object_get(schema, "const"));
	json_t *choices = only ?: json_object_get(schema, "enum");
	g_autoptr(json_t) words = json_array();
	bool others = false;
	for (size_t i = 0; i < json_array_size(choices); i++) {
		json_t *choice = json_array_get(choices, i);
		if (json_string_length(choice))
			json_array_append(words, choice);
		else
			others |= !json_is_null(choice);
	}
	if (others) {
		add_hint(plain, "one of", choices);
	} else if (json_array_size(words)) {
		field_set_str(plain, "type", "string");
		json_object_set(plain, "enum", words);
	}
}

static void
add_bound(json_t *plain, const json_t *schema, const char *key)
{
	json_t *bound = json_object_get(schema, key);
	if (json_is_number(bound) && fabs(json_number_value(bound)) <= LARGEST_BOUND)
		json_object_set(plain, key, bound);
}

static void
add_properties(Conversion *conversion, json_t *plain, const json_t *schema)
{
	const char *name;
	json_t *inner;
	json_object_foreach(json_object_get(schema, "properties"), name, inner) {
		g_autofree char *wire = wire_name(conversion, name);
		if (!json_is_false(inner))
			json_object_set_new(member(plain, "properties", json_object),
			    wire, convert(conversion, inner));
	}
	size_t i;
	json_array_foreach(json_object_get(schema, "required"), i, inner) {
		if (!json_is_string(inner))
			continue;
		/* Gemini refuses a required name that is no property. */
		g_autofree char *wire = wire_name(conversion, json_string_value(inner));
		json_t *properties = member(plain, "properties", json_object);
		if (!json_object_get(properties, wire))
			json_object_set_new(properties, wire, json_object());
		strings_add(member(plain, "required", json_array), wire);
	}
	/* A server that makes a grammar of the schema takes its absence for false. */
	inner = json_object_get(schema, "additionalProperties");
	if (json_is_object(inner) || json_is_true(inner))
		json_object_set_new(plain, "additionalProperties",
		    json_object_size(inner) ? convert(conversion, inner) : json_true());
}

/* Takes part, and adds to plain what it does not say yet. */
static void
merge(json_t *plain, json_t *part, bool binding)
{
	const char *name;
	json_t *inner;
	json_object_foreach(json_object_get(part, "properties"), name, inner) {
		json_t *own = member(plain, "properties", json_object);
		json_t *known = json_object_get(own, name);
		json_t *words = json_object_get(known, "enum");
		if (!json_object_size(known))
			json_object_set(own, name, inner);
		/* The branches of a union often differ in one word. */
		json_t *more = binding || !words ? NULL : json_object_get(inner, "enum");
		strings_add_all(words, more);
	}
	const json_t *required = binding ? json_object_get(part, "required") : NULL;
	for (size_t i = 0; i < json_array_size(required); i++)
		strings_add(member(plain, "required", json_array),
		    json_string_value(json_array_get(required, i)));
	if (binding)
		json_object_update_missing(plain, part);
	json_decref(part);
}

static bool
is_type(const char *name)
{
	static const char *const types[] = { "object", "array", "string", "number",
		"integer", "boolean", "null", NULL };
	return name && g_strv_contains(types, name);
}

/* The keywords that go with one type, which may be NULL. */
static json_t *
convert_as(Conversion *conversion, const json_t *schema, const char *type)
{
	json_t *plain = json_object();
	field_set_str(plain, "type", type);
	if (!type || g_str_equal(type, "object"))
		add_properties(conversion, plain, schema);
	if (type ? g_str_equal(type, "array") : json_object_get(schema, "items") != NULL)
		json_object_set_new(plain, "items",
		    convert(conversion, json_object_get(schema, "items")));
	if (type && (g_str_equal(type, "number") || g_str_equal(type, "integer"))) {
		add_bound(plain, schema, "minimum");
		add_bound(plain, schema, "maximum");
	}
	return plain;
}

/* A list of types becomes anyOf, which more servers take. */
static json_t *
convert_types(Conversion *conversion, const json_t *schema)
{
	const char *type = field_str(schema, "type");
	const json_t *types = json_object_get(schema, "type");
	g_autoptr(json_t) branches = json_array();
	for (size_t i = 0; i < json_array_size(types); i++) {
		const char *each = json_string_value(json_array_get(types, i));
		if (is_type(each) && !json_object_get(schema, "enum"))
			json_array_append_new(
			    branches, convert_as(conversion, schema, each));
	}
	if (json_array_size(branches) > 1)
		return json_pack("{sO}", "anyOf", branches);
	return json_incref(json_array_get(branches, 0))
	    ?: convert_as(conversion, schema, is_type(type) ? type : NULL);
}

static void
add_branches(Conversion *conversion, json_t *plain, const json_t *schema)
{
	const char *ref = field_str(schema, "$ref");
	if (ref)
		merge(plain, convert(conversion, schema_follow(conversion->root, ref)),
		    true);
	const json_t *all = json_object_get(schema, "allOf");
	for (size_t i = 0; i < json_array_size(all); i++)
		merge(plain, convert(conversion, json_array_get(all, i)), true);

	const json_t *any =
	    json_object_get(schema, "anyOf") ?: json_object_get(schema, "oneOf");
	for (size_t i = 0; i < json_array_size(any); i++) {
		json_t *branch = convert(conversion, json_array_get(any, i));
		/* Beside a type or properties, some servers refuse anyOf or heed only it.
		 */
		if (json_object_get(plain, "type") ||
		    json_object_get(plain, "properties"))
			merge(plain, branch, false);
		else
			json_array_append_new(member(plain, "anyOf", json_array), branch);
	}
}

static json_t *
convert(Conversion *conversion, const json_t *schema)
{
	GPtrArray *open = conversion->open;
	if (!json_is_object(schema))
		return json_object();
	if (open->len >= DEEPEST || g_ptr_array_find(open, schema, NULL) ||
	    ++conversion->nodes > MOST_NODES)
		return json_pack("{ss*}", "type",
		    field_is(schema, "type", "object") ? "object" : NULL);

	g_ptr_array_add(open, (void *)schema);
	json_t *plain = convert_types(conversion, schema);
	field_set_str(plain, "description", field_str(schema, "description"));
	add_branches(conversion, plain, schema);
	add_choices(plain, schema);
	if (!g_str_has_prefix(field_str(schema, "format") ?: "x-", "x-"))
		add_hint(plain, "format", json_object_get(schema, "format"));
	add_hint(plain, "default", json_object_get(schema, "default"));
	g_ptr_array_remove_index(open, open->len - 1);
	return plain;
}

/* The root must be a plain object, so it takes in its branches' properties. */
static void
lift_branches(json_t *root, const json_t *plain)
{
	size_t i;
	json_t *branch;
	json_array_foreach(json_object_get(plain, "anyOf"), i, branch) {
		merge(root, json_incref(branch), false);
		lift_branches(root, branch);
	}
}

json_t *
parameters_for_wire(const json_t *schema, json_t *renamed)
{
	g_autoptr(GPtrArray) open = g_ptr_array_new();
	Conversion conversion = { .root = schema, .open = open, .renamed = renamed };
	g_autoptr(json_t) plain = convert(&conversion, schema);
	json_decref(conversion.names);

	json_t *root = json_pack("{ss so sO* sO* sO*}", "type", "object", "properties",
	    json_copy(json_object_get(plain, "properties")) ?: json_object(), "required",
	    json_object_get(plain, "required"), "description",
	    json_object_get(plain, "description"), "additionalProperties",
	    json_object_get(plain, "additionalProperties"));
	lift_branches(root, plain);
	return root;
}

json_t *
parameters_restore_names(const json_t *args, const json_t *renamed)
{
	if (!json_is_object(args) && !json_is_array(args))
		return json_incref((json_t *)args);
	json_t *copy = json_is_object(args) ? json_object() : json_array(), *value;
	const char *key;
	json_object_foreach((json_t *)args, key, value)
		json_object_set_new(copy, field_str(renamed, key) ?: key,
		    parameters_restore_names(value, renamed));
	for (size_t i = 0; i < json_array_size(args); i++)
		json_array_append_new(
		    copy, parameters_restore_names(json_array_get(args, i), renamed));
	return copy;
}
