/*
 * content.h - the result of tools/call, as text.
 */
#pragma once

#include "base/json.h"

/* Puts what is not text somewhere, and returns a line about it. */
typedef char *McpSpill(const char *name, GBytes *bytes, void *data);

char *mcp_content_text(const json_t *result, McpSpill *spill, void *data);
