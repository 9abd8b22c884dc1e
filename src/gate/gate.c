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
rate_key(const PolicyRule *rule)
{
	return g_strconcat("rate/", rule->counter, NULL);
}

/* {key: time} of the other calls that the rule has let through within its period. */
static json_t *
recent_calls(const PolicyRule *rule, const GateInput *input)
{
	g_autofree char *row = rate_key(rule);
	g_autoptr(json_t) all = table_get(input->table, row);
	json_t *recent = json_object();
	const char *key;
	json_t *time;
	json_object_foreach(all, key, time)
		if (json_integer_value(time) > input->now - rule->period &&
		    !g_str_equal(key, input->key))
			json_object_set(recent, key, time);
	return recent;
}

Row
gate_count(const PolicyRule *rule, const GateInput *input)
{
	json_t *recent = recent_calls(rule, input);
	json_object_set_new(recent, input->key, json_integer(input->now));
	return (Row){ .key = rate_key(rule), .value = recent };
}

static const PolicyRule *
first_rule(const GPtrArray *rules, const GateInput *input, bool *rate_exceeded)
{
	for (guint i = 0; rules && i < rules->len; i++) {
		const PolicyRule *rule = rules->pdata[i];
		if (!rule_matches(rule, input->args))
			continue;
		g_autoptr(json_t) recent =
		    rule->rate_limit ? recent_calls(rule, input) : NULL;
		if (!recent || json_object_size(recent) < rule->rate_limit)
			return rule;
		*rate_exceeded = true;
	}
	return NULL;
}

static bool
is_sampled(const PolicyRule *rule, const char *key)
{
	if (!rule || rule->sample <= 0)
		return false;
	g_autofree char *digest = text_digest(key, strlen(key));
	digest[8] = '\0';
	return (double)g_ascii_strtoull(digest, NULL, 16) < rule->sample * 0x1p32;
}

/* Why a call that its rule would let through must be asked about, or NULL. */
static const char *
reason_to_ask(
    const PolicyRule *rule, Action action, const GateInput *input, bool rate_exceeded)
{
	if (input->concern)
		return input->concern;
	if (rate_exceeded)
		return "the policy's rate for it is used up";
	if (action == ACTION_AUTO && input->risk == RISK_DANGEROUS)
		return "a reviewing model never decides an L3 call";
	return is_sampled(rule, input->key) ? "it was drawn as a sample" : NULL;
}

GateVerdict
gate_judge(const Policy *policy, const GateInput *input)
{
	if (policy_exempts(input->tool))
		return (GateVerdict){ .action = ACTION_ALLOW };

	bool rate_exceeded = false;
	const PolicyRule *rule =
	    first_rule(policy_rules(policy, input->tool), input, &rate_exceeded);
	if (!rule)
		rule = first_rule(
		    policy_rules(policy, risk_level(input->risk)), input, &rate_exceeded);
	Action action = rule ? rule->action : defaults[input->risk];

	if (action == ACTION_TWO && !input->two_people)
		return (GateVerdict){ .action = ACTION_DENY,
			.reason =
			    "it needs two approvers, and this desk has only its owner" };
	const char *reason = reason_to_ask(
	    action > ACTION_AUTO ? NULL : rule, action, input, rate_exceeded);
	if (reason || action > ACTION_AUTO)
		return (
		    GateVerdict){ .action = MAX(action, ACTION_ASK), .reason = reason };
	return (GateVerdict){ .action = action,
		.rated = rule && rule->rate_limit ? rule : NULL };
}
