/*
 * policy.h - the config's policy: section, read into rules.
 *
 * A level (L0 to L3), a tool or a pattern of tools has an action, a rule, or a list:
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
	char *counter;   /* names its rate; edits to other rules leave it as it is */
	json_t *args;    /* conditions on some arguments, or NULL */
	json_t *exactly; /* all the arguments, or NULL */
	char *digest;    /* a keyed digest of all the arguments, or NULL */
	char *preview, *files; /* keyed digests of what the call was bound to, or NULL */
	bool reviews_taint; /* its reviewer may decide what taint would put to a person */
	GHashTable *patterns; /* argument to GRegex */
} PolicyRule;

typedef struct Policy Policy;

Policy *policy_read(Config *config, GError **err);
void policy_free(Policy *policy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Policy, policy_free)

/* The Rules of a tool or a level, in order; NULL if it has none. */
const GPtrArray *policy_rules(const Policy *policy, const char *name);

/* The same for a tool, followed by those of the patterns that fit it, longest first. */
GPtrArray *policy_tool_rules(const Policy *policy, const char *tool);

/* digest is the keyed one of args; it may be NULL. */
bool rule_matches(const PolicyRule *rule, const json_t *args, const char *digest);

/* Whether it allows one call and no other, as `approve --always` writes it. */
bool rule_is_standing_approval(const PolicyRule *rule);

/* Whether a tool reaches no one but the owner. To ask about it would be to ask twice. */
bool policy_exempts(const char *tool);

const char *risk_level(Risk risk);

/* Whether a rule of this tool knows its arguments by their digest. */
bool policy_has_digests(const Policy *policy, const char *tool);
