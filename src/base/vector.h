/*
 * vector.h - a JSON list, in the form in which programs take their arguments.
 */
#pragma once

#include "base/json.h"

/* A copy of an array of strings, ending in NULL; empty if array is NULL. */
GStrv strings_to_vector(const json_t *array);
