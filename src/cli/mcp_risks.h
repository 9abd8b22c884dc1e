/*
 * mcp_risks.h - what a server claims of its tools, and the risks that the owner gives
 * them.
 *
 * A rule is LEVEL, or PATTERN=LEVEL. The level "claimed" takes the server's word.
 */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* The claims of an entry of tools/list, in words. */
char *mcp_claims(const json_t *listed);

/* Whether each rule is well-formed, and fits one of the server's tools. */
bool mcp_risks_check(GStrv rules, const char *server, const json_t *tools, GError **err);

/* The level from the last rule that fits the tool, or NULL. rules may be NULL. */
const char *mcp_risk_of(GStrv rules, const char *server, const json_t *listed);

/* Shows tools at a terminal, and asks for rules until they are good. NULL if none. */
GStrv mcp_risks_ask(const char *server, const json_t *tools);
