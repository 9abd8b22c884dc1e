/* schema_keywords.c - what each keyword takes, and what in a schema goes unchecked. */
#include <string.h>

#include "base/schema_internal.h"
#include "base/text.h"

#define MAX_FINDINGS 5

typedef enum {
	TAKES_SCHEMA,
	TAKES_SCHEMAS, /* one, or a list */
	TAKES_LIST_OF_SCHEMAS,
	TAKES_MAP_OF_SCHEMAS,
	TAKES_MAP,
	TAKES_LIST,
	TAKES_NUMBER,
	TAKES_NUMBER_OR_BOOLEAN,
	TAKES_BOOLEAN,
	TAKES_PATTERN,
	TAKES_REFERENCE,
	TAKES_ANYTHING,
	NOT_SUPPORTED,
} Operand;

static const struct {
	const char *names;
	Operand operand;
} keywords[] = {
	{ "additionalProperties additionalItems unevaluatedProperties unevaluatedItems "
	  "propertyNames contains if then else not",
	    TAKES_SCHEMA },
	{ "items", TAKES_SCHEMAS },
	{ "allOf anyOf oneOf prefixItems", TAKES_LIST_OF_SCHEMAS },
	{ "properties patternProperties dependentSchemas dependencies $defs definitions",
	    TAKES_MAP_OF_SCHEMAS },
	{ "dependentRequired", TAKES_MAP },
	{ "enum required", TAKES_LIST },
	{ "minimum maximum multipleOf minLength maxLength minItems maxItems minContains "
	  "maxContains minProperties maxProperties",
	    TAKES_NUMBER },
	{ "exclusiveMinimum exclusiveMaximum", TAKES_NUMBER_OR_BOOLEAN },
	{ "uniqueItems nullable", TAKES_BOOLEAN },
	{ "pattern", TAKES_PATTERN },
	{ "$ref $dynamicRef", TAKES_REFERENCE },
	{ "type const title description default example examples format id $id $schema",
	    TAKES_ANYTHING },
	{ "$recursiveRef divisibleBy disallow extends min max", NOT_SUPPORTED },
};

/* -1 for a word that is no keyword. Letter case counts. */
static int
operand_of(const char *word)
{
	size_t length = strlen(word);
	for (size_t i = 0; length && i < G_N_ELEMENTS(keywords); i++) {
		const char *names = keywords[i].names;
		for (const char *at = names; (at = strstr(at, word)); at++)
			if ((at == names || at[-1] == ' ') &&
			    (at[length] == ' ' || !at[length]))
				return (int)keywords[i].operand;
	}
	return -1;
}

static void
visit_if_schema(const json_t *value, const char *path, const char *step,
    SchemaVisit *visit, void *data)
{
	g_autofree char *inner = schema_path(path, step);
	if (json_is_object(value))
		visit(value, inner, data);
}

void
schema_foreach_child(
    const json_t *schema, const char *path, SchemaVisit *visit, void *data)
{
	const char *keyword, *name;
	json_t *value, *member;
	json_object_foreach((json_t *)schema, keyword, value) {
		int operand = operand_of(keyword);
		if (operand < 0 || operand > TAKES_MAP_OF_SCHEMAS)
			continue;
		g_autofree char *inner = schema_path(path, keyword);
		for (size_t i = 0; i < json_array_size(value); i++) {
			g_autofree char *index = g_strdup_printf("%zu", i);
			visit_if_schema(
			    json_array_get(value, i), inner, index, visit, data);
		}
		if (operand != TAKES_MAP_OF_SCHEMAS) {
			visit_if_schema(value, path, keyword, visit, data);
			continue;
		}
		json_object_foreach(value, name, member)
			visit_if_schema(member, inner, name, visit, data);
	}
}

typedef struct {
	Validation validation;
	json_t *findings;
} SchemaReview;

static bool
is_pattern(const char *pattern)
{
	g_auto(Validation) trial = { 0 };
	return pattern && (schema_matches(&trial, pattern, "") || !trial.abort_reason);
}

static bool
is_schema(const json_t *value)
{
	return json_is_object(value) || json_is_boolean(value);
}

static const char *
fault_of_members(const char *keyword, json_t *map)
{
	const char *name;
	json_t *member;
	json_object_foreach(map, name, member) {
		if (g_str_equal(keyword, "patternProperties") && !is_pattern(name))
			return "has a key that is no regular expression, so calls fail";
		if (!is_schema(member) && !json_is_null(member) &&
		    !(json_is_array(member) && g_str_equal(keyword, "dependencies")))
			return "must map each name to a schema, such as {type: string}";
	}
	return json_is_object(map) ? NULL : "must be a mapping";
}

/* Why a keyword has no effect, or NULL. */
static const char *
fault_of(Validation *validation, const json_t *schema, const char *keyword, json_t *value)
{
	long double number = 0;
	switch (operand_of(keyword)) {
	case TAKES_SCHEMA:
		return is_schema(value) ? NULL : "must be a schema";
	case TAKES_SCHEMAS:
		return is_schema(value) || json_is_array(value) ? NULL
		                                                : "must be a schema";
	case TAKES_LIST_OF_SCHEMAS:
	case TAKES_LIST:
		return json_is_array(value) ? NULL : "must be a list";
	case TAKES_MAP_OF_SCHEMAS:
		return fault_of_members(keyword, value);
	case TAKES_MAP:
		return json_is_object(value) ? NULL : "must be a mapping";
	case TAKES_NUMBER:
		if (g_str_equal(keyword, "multipleOf"))
			return json_number_value(value) > 0 ? NULL
			                                    : "must be a number above 0";
		return schema_read_bound(value, &number) ? NULL : "must be a number";
	case TAKES_NUMBER_OR_BOOLEAN:
		return schema_read_bound(value, &number) || json_is_boolean(value)
		    ? NULL
		    : "must be a number";
	case TAKES_BOOLEAN:
		return json_is_boolean(value) ? NULL : "must be true or false";
	case TAKES_PATTERN:
		return is_pattern(json_string_value(value)) ? NULL
		                                            : "is no regular expression";
	case TAKES_REFERENCE:
		return schema_resolve(validation, schema, keyword)
		    ? NULL
		    : "leads to nothing within this schema";
	case NOT_SUPPORTED:
		return "is no keyword of JSON Schema 2020-12";
	default:
		return NULL;
	}
}

/* The keyword that an unknown word is a likely typo of, or NULL. */
static char *
keyword_meant(const char *word)
{
	if (operand_of(word) >= 0 || strlen(word) < 5 || g_str_has_prefix(word, "x-"))
		return NULL;
	for (size_t i = 0; keywords[i].operand < TAKES_ANYTHING; i++) {
		g_auto(GStrv) names = g_strsplit(keywords[i].names, " ", -1);
		const char *meant = text_suggest(word, (const char *const *)names);
		if (meant && strlen(meant) > 3)
			return g_strdup(meant);
	}
	return NULL;
}

static void
review_schema(const json_t *schema, const char *path, void *data)
{
	SchemaReview *review = data;
	const char *keyword;
	json_t *value;
	json_object_foreach((json_t *)schema, keyword, value) {
		if (json_array_size(review->findings) == MAX_FINDINGS)
			return;
		g_autofree char *inner = schema_path(path, keyword),
		                *meant = keyword_meant(keyword);
		const char *fault = fault_of(&review->validation, schema, keyword, value);
		if (fault)
			json_array_append_new(
			    review->findings, json_sprintf("%s %s", inner, fault));
		else if (meant)
			json_array_append_new(review->findings,
			    json_sprintf(
			        "%s is no keyword; did you mean %s?", inner, meant));
	}
	schema_foreach_child(schema, path, review_schema, review);
}

char *
schema_unchecked(const json_t *schema)
{
	g_autoptr(json_t) findings = json_array();
	SchemaReview review = { .validation.root = schema, .findings = findings };
	review_schema(schema, "", &review);
	validation_clear(&review.validation);
	return json_array_size(findings) ? strings_join(findings, "; ") : NULL;
}
