/*
 * policy.h - the config's policy: section, read into rules.
 *
 * A level (L0 to L3) or a tool has an action, a rule, or a list of them:
 *
 *	restart:
 *	  - {action: allow, args: {service: nginx}, rate: 3/day}
 *	  - ask
 */
#pragma once

#include "base/config.h"
#include "base/risk.h"

/* From the most lenient to the strictest. */
typedef enum {
	ACTION_ALLOW,
	ACTION_AUTO,
	ACTION_ASK,
	ACTION_TWO,
	ACTION_DENY,
} Action;

typedef struct {
	Action action;
	double sample;     /* the share of its calls that are asked about all the same */
	size_t rate_limit; /* calls in any span of period; 0 if it has no rate */
	GTimeSpan period;
	char *counter;        /* names its rate; edits to other rules leave it as it is */
	json_t *args;         /* conditions on some arguments, or NULL */
	json_t *exactly;      /* all the arguments, or NULL */
	GHashTable *patterns; /* argument to GRegex */
} PolicyRule;

typedef struct Policy Policy;

Policy *policy_read(Config *config, GError **err);
void policy_free(Policy *policy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Policy, policy_free)

/* The Rules of a tool or a level, in order; NULL if it has none. */
const GPtrArray *policy_rules(const Policy *policy, const char *name);

bool rule_matches(const PolicyRule *rule, const json_t *args);

/* Whether a tool reaches no one but the owner. To ask about it would be to ask twice. */
bool policy_exempts(const char *tool);

const char *risk_level(Risk risk);
