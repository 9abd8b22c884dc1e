#include "base/json.h"

#include "base/error.h"

json_t *
json_from_text(const char *text, size_t size, GError **err)
{
	json_error_t problem;
	json_t *value = json_loadb(text, size, JSON_DECODE_ANY, &problem);
	if (!value)
		fail(err, EX_DATAERR, "line %d: not valid JSON: %s", problem.line,
		    problem.text);
	return value;
}

static void *
parse_constant(void *text)
{
	return json_loads(text, 0, NULL);
}

json_t *
json_constant(GOnce *once, const char *text)
{
	return g_once(once, parse_constant, (char *)text);
}

const char *
field_str(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

gint64
field_int(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

gint64
field_count(const json_t *object, const char *key)
{
	gint64 count = field_int(object, key);
	return CLAMP(count, 0, G_MAXINT32);
}

double
field_num(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

bool
field_bool(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);
	return json_is_true(value);
}

bool
field_is(const json_t *object, const char *key, const char *text)
{
	return g_strcmp0(field_str(object, key), text) == 0;
}

void
field_set_str(json_t *object, const char *key, const char *text)
{
	if (text)
		json_object_set_new(object, key, json_string(text));
}

bool
strings_have(const json_t *array, const char *text)
{
	for (size_t i = 0; i < json_array_size(array); i++)
		if (g_strcmp0(json_string_value(json_array_get(array, i)), text) == 0)
			return true;
	return false;
}

void
strings_add(json_t *array, const char *text)
{
	if (!strings_have(array, text))
		json_array_append_new(array, json_string(text));
}

char *
strings_join(const json_t *array, const char *separator)
{
	GString *out = g_string_new(NULL);
	for (size_t i = 0; i < json_array_size(array); i++) {
		const json_t *item = json_array_get(array, i);
		g_string_append(out, i ? separator : "");
		if (json_is_string(item))
			g_string_append(out, json_string_value(item));
		else
			json_append_text(out, item);
	}
	return g_string_free(out, FALSE);
}

GStrv
strings_to_vector(const json_t *array)
{
	GStrv vector = g_new0(char *, json_array_size(array) + 1);
	for (size_t i = 0; i < json_array_size(array); i++)
		vector[i] = g_strdup(json_string_value(json_array_get(array, i)));
	return vector;
}

const char **
json_keys(json_t *object)
{
	const char **keys = g_new0(const char *, json_object_size(object) + 1);
	size_t count = 0;
	for (void *at = json_object_iter(object); at;
	     at = json_object_iter_next(object, at))
		keys[count++] = json_object_iter_key(at);
	return keys;
}

char *
json_join_keys(json_t *object, const char *separator)
{
	g_autofree const char **keys = json_keys(object);
	return g_strjoinv(separator, (char **)keys);
}

void
field_set_flag(json_t *object, const char *key, bool flag)
{
	if (flag)
		json_object_set_new(object, key, json_true());
}

void
field_set_array(json_t *object, const char *key, json_t *array)
{
	if (json_array_size(array))
		json_object_set(object, key, array);
}

void
strings_add_all(json_t *array, const json_t *more)
{
	for (size_t i = 0; i < json_array_size(more); i++)
		if (json_is_string(json_array_get(more, i)))
			strings_add(array, json_string_value(json_array_get(more, i)));
}
