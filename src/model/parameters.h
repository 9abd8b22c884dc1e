/*
 * parameters.h - a tool's schema, in the plain subset that every API takes.
 *
 * One tool with a schema that an API refuses fails every request. So only the shape is
 * sent: types, descriptions, enums, properties, items, anyOf and small bounds on numbers,
 * with references written out. What is left out still binds, since arguments are checked
 * against the schema as written.
 */
#pragma once

#include "base/json.h"

/*
 * schema may be NULL. A property whose name an API would refuse, such as $filter, gets
 * another; renamed, an object, is given {that name: the true one} for each.
 */
json_t *parameters_for_wire(const json_t *schema, json_t *renamed);

/* A copy of a call's arguments, with the true names. */
json_t *parameters_restore_names(const json_t *args, const json_t *renamed);
