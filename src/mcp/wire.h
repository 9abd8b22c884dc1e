/*
 * wire.h - what MCP's messages and headers look like.
 *
 * A version is one of the constants here, or what wire_known_version() returns.
 */
#pragma once

#include "base/json.h"

#define MCP_STATELESS "2026-07-28"
#define MCP_WITH_SESSIONS "2025-11-25"

enum {
	MCP_HEADER_MISMATCH = -32020,
	MCP_CAPABILITY_MISSING = -32021,
	MCP_VERSION_UNSUPPORTED = -32022,
	MCP_METHOD_NOT_FOUND = -32601,
};

/* The constant for a revision with sessions that we speak, or NULL. */
const char *wire_known_version(const char *version);

/* A request or, if id is 0, a notification. params may be NULL. */
json_t *wire_message(
    const char *version, gint64 id, const char *method, const json_t *params);

json_t *wire_initialize(gint64 id);

/* Our answer to a server's own request. */
json_t *wire_answer(const json_t *request);

/* The HTTP headers that go with a message. version, message and schema may be NULL. */
GStrv wire_headers(const char *version, const json_t *message, json_t *schema);

/* Whether every x-mcp-header in a tool's schema is one that can be sent. */
bool wire_check_schema(json_t *schema, GError **err);

/* Adds to params what a result of input_required asks for, as far as we can give it. */
bool wire_supply_input(json_t *params, const json_t *result, GError **err);
