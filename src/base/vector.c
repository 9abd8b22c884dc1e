#include "base/vector.h"

GStrv
strings_to_vector(const json_t *array)
{
	GStrv vector = g_new0(char *, json_array_size(array) + 1);
	for (size_t i = 0; i < json_array_size(array); i++)
		vector[i] = g_strdup(json_string_value(json_array_get(array, i)));
	return vector;
}
