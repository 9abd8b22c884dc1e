#include "gate/gate.h"

#include <string.h>

#include "base/text.h"

static const Action defaults[] = {
	[RISK_READ] = ACTION_ALLOW,
	[RISK_REVERSIBLE] = ACTION_ALLOW,
	[RISK_OUTWARD] = ACTION_ASK,
	[RISK_DANGEROUS] = ACTION_TWO,
};

static char *
rate_key(const Rule *rule)
{
	return g_strconcat("rate/", rule->counter, NULL);
}

/* {key: time} of the other calls that the rule has let through within its period. */
static json_t *
recent_calls(const Rule *rule, const Case *c)
{
	g_autofree char *row = rate_key(rule);
	g_autoptr(json_t) all = table_get(c->table, row);
	json_t *recent = json_object();
	const char *key;
	json_t *time;
	json_object_foreach(all, key, time)
		if (json_integer_value(time) > c->now - rule->period &&
		    !g_str_equal(key, c->key))
			json_object_set(recent, key, time);
	return recent;
}

Row
gate_count(const Rule *rule, const Case *c)
{
	json_t *recent = recent_calls(rule, c);
	json_object_set_new(recent, c->key, json_integer(c->now));
	return (Row){ .key = rate_key(rule), .value = recent };
}

static const Rule *
first_rule(const GPtrArray *rules, const Case *c, bool *spent)
{
	for (guint i = 0; rules && i < rules->len; i++) {
		const Rule *rule = rules->pdata[i];
		if (!rule_matches(rule, c->args))
			continue;
		g_autoptr(json_t) recent = rule->most ? recent_calls(rule, c) : NULL;
		if (!recent || json_object_size(recent) < rule->most)
			return rule;
		*spent = true;
	}
	return NULL;
}

static bool
is_sampled(const Rule *rule, const char *key)
{
	if (!rule || rule->sample <= 0)
		return false;
	g_autofree char *digest = text_digest(key, strlen(key));
	digest[8] = '\0';
	return (double)g_ascii_strtoull(digest, NULL, 16) < rule->sample * 0x1p32;
}

/* Why a call that its rule would let through must be asked about, or NULL. */
static const char *
objection(const Rule *rule, Action action, const Case *c, bool spent)
{
	if (c->concern)
		return c->concern;
	if (spent)
		return "the policy's rate for it is used up";
	if (action == ACTION_AUTO && c->risk == RISK_DANGEROUS)
		return "a reviewing model never decides an L3 call";
	return is_sampled(rule, c->key) ? "it was drawn as a sample" : NULL;
}

Verdict
gate_judge(const Policy *policy, const Case *c)
{
	if (policy_exempts(c->tool))
		return (Verdict){ .action = ACTION_ALLOW };

	bool spent = false;
	const Rule *rule = first_rule(policy_rules(policy, c->tool), c, &spent);
	if (!rule)
		rule = first_rule(policy_rules(policy, risk_level(c->risk)), c, &spent);
	Action action = rule ? rule->action : defaults[c->risk];

	if (action == ACTION_TWO && !c->two_people)
		return (Verdict){ .action = ACTION_DENY,
			.reason =
			    "it needs two approvers, and this desk has only its owner" };
	const char *reason =
	    objection(action > ACTION_AUTO ? NULL : rule, action, c, spent);
	if (reason || action > ACTION_AUTO)
		return (Verdict){ .action = MAX(action, ACTION_ASK), .reason = reason };
	return (Verdict){ .action = action, .rated = rule && rule->most ? rule : NULL };
}
