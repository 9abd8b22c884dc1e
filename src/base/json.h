/*
 * json.h - jansson, with GError, scoped references and typed access to members.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Takes the rest of a constant as JSON, so that a schema needs no backslashes. */
#define JSON_TEXT(...) #__VA_ARGS__

/* The error starts with "line N: ". */
json_t *json_from_text(const char *text, size_t size, GError **err);

/* A literal, parsed on the first call with this static once. Never change or free it. */
json_t *json_constant(GOnce *once, const char *text);

/* A limit on values, since a parsed one takes up to 70 times the room of its text. */
#define JSON_MOST_VALUES 500000
bool json_fits(const char *text, size_t size);

/*
 * For what other programs wrote, within the limit above. Of what JSON allows and
 * jansson cannot hold, a NUL or half a surrogate pair becomes U+FFFD, and a whole
 * number that would lose digits a string of them.
 */
json_t *json_from_outside(const char *text, size_t size, GError **err);

/* The same for what must not change, such as a call's arguments: those are errors. */
json_t *json_from_exact(const char *text, size_t size, GError **err);

/* What the escape \uXXXX at p stands for, or -1 if none is there. */
int json_escaped_unit(const char *p, const char *end);

/* With jansson's flags. Numbers are as number.h writes them. */
void json_append_with(GString *out, const json_t *value, size_t flags);

/* Compact, on one line. */
char *json_to_text(const json_t *value);
void json_append_text(GString *out, const json_t *value);

/* An object's field; NULL, 0 or false if it is missing or of another type. */
const char *field_str(const json_t *object, const char *key);
gint64 field_int(const json_t *object, const char *key);
double field_num(const json_t *object, const char *key);
bool field_bool(const json_t *object, const char *key);

/* A count from outside, clamped so that it can neither lessen nor overflow a sum. */
gint64 field_count(const json_t *object, const char *key);

/* Whether the field is this string. */
bool field_is(const json_t *object, const char *key, const char *text);

/* Sets the field, unless text is NULL. */
void field_set_str(json_t *object, const char *key, const char *text);

/* Sets the field to true if flag is, and else leaves it out. */
void field_set_flag(json_t *object, const char *key, bool flag);

/* Sets the field, unless the array is NULL or empty. */
void field_set_array(json_t *object, const char *key, json_t *array);

/* An array of strings, used as an ordered set. */
bool strings_have(const json_t *array, const char *text);
void strings_add(json_t *array, const char *text);
void strings_add_all(json_t *array, const json_t *more);
char *strings_join(const json_t *array, const char *separator);

/* A copy that ends in NULL, as programs take their arguments. array may be NULL. */
GStrv strings_to_vector(const json_t *array);

/* A NULL-terminated vector of an object's keys, which it borrows. g_free() it. */
const char **json_keys(json_t *object);

char *json_join_keys(json_t *object, const char *separator);
