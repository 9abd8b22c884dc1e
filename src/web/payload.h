/*
 * payload.h - names made from what a webhook carries.
 *
 * In a template, {pull_request.number} and {alerts.0.status} are values of the
 * payload, {header.NAME} is a header, and {a|b} is the first of them that is there.
 */
#pragma once

#include "web/incoming.h"

bool payload_check_template(const char *template, GError **err);

/* NULL if a value is missing, empty, or a list or mapping. payload may be NULL. */
char *payload_fill(const char *template, const json_t *payload, const Incoming *incoming);

/* What lies at a dotted path within value, or NULL. */
const json_t *payload_follow(const json_t *value, const char *path);
