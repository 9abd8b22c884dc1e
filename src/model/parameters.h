/*
 * parameters.h - a tool's schema, in the subset that every API takes.
 *
 * One tool with a schema that an API refuses fails every request. What is left
 * out here still binds: arguments are checked against the schema as written.
 */
#pragma once

#include "base/json.h"

/* A copy. schema may be NULL. */
json_t *parameters_for_wire(const json_t *schema);
