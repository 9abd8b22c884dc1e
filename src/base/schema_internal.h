/*
 * schema_internal.h - what the files of the schema checker share.
 *
 *	schema.c            applies a schema, and the schemas within it, to a value
 *	schema_scalar.c     the keywords that hold no schema: types, choices, bounds
 *	schema_pattern.c    ECMAScript's regular expressions, run by PCRE
 *	schema_ref.c        $ref, $dynamicRef, $id and anchors
 *	schema_keywords.c   the table of keywords, and what is wrong with a schema
 *	schema_coerce.c     values as they were meant
 */
#pragma once

#include "base/schema.h"

#define SCHEMA_MAX_DEPTH 64

/* One check of one value. */
typedef struct {
	const json_t *root;
	const json_t
	    *scope[SCHEMA_MAX_DEPTH]; /* the schemas being applied, outermost first */
	int depth;
	int refs;            /* followed so far */
	char *abort_reason;  /* once set, nothing passes, not even under "not" */
	GHashTable *bases;   /* schema to its base URI; made for the first reference */
	GHashTable *targets; /* URI to schema */
	GHashTable *regexes;
} Validation;

void validation_clear(Validation *validation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Validation, validation_clear)

/* Returns false. */
bool validation_abort(Validation *validation, const char *format, ...)
    G_GNUC_PRINTF(2, 3);

bool validation_accepts(
    Validation *validation, const json_t *schema, const json_t *value);

/* Sets "PATH: why", and returns false. */
bool schema_fail(GError **err, const char *path, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The schemas of an array's first items, or NULL; and that of the rest, or NULL. */
const json_t *schema_first_items(const json_t *schema);
const json_t *schema_other_items(const json_t *schema);

bool schema_check_scalars(Validation *validation, const json_t *schema,
    const json_t *value, const char *path, GError **err);

/* A number, or one too long for 64 bits that was kept as a string of digits. */
bool schema_read_bound(const json_t *bound, long double *value);

/* Aborts the validation if the pattern is malformed, or takes too long. */
bool schema_matches(Validation *validation, const char *pattern, const char *text);

/* The target of schema's "$ref" or "$dynamicRef". NULL if it has none, or none is found.
 */
const json_t *schema_resolve(
    Validation *validation, const json_t *schema, const char *keyword);

/* Visits the schemas directly within one. */
typedef void SchemaVisit(const json_t *schema, const char *path, void *data);
void schema_foreach_child(
    const json_t *schema, const char *path, SchemaVisit *visit, void *data);
