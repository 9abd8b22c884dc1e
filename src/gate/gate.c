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

static bool
depends_on_binding(const PolicyRule *rule, const GateInput *input)
{
	return rule_is_standing_approval(rule) &&
	    (input->concern || rule->files || (rule->preview && input->tainted));
}

/* A preview matters only where outside content may have timed the call. */
static bool
fits_binding(const PolicyRule *rule, const GateInput *input)
{
	const GateBinding *binding = input->binding;
	if (rule->files ? !g_str_equal(rule->files, binding->files) : binding->has_files)
		return false;
	return !(input->concern || input->tainted) ||
	    g_strcmp0(rule->preview, binding->preview) == 0;
}

/* What was passed over on the way to the rule that decides. */
typedef struct {
	bool rate_exceeded;
	bool unbound; /* a standing approval, for want of the binding */
} Skipped;

static const PolicyRule *
first_rule(const GPtrArray *rules, const GateInput *input, Skipped *skipped)
{
	for (guint i = 0; rules && i < rules->len; i++) {
		const PolicyRule *rule = rules->pdata[i];
		if (!rule_matches(rule, input->args, input->digest))
			continue;
		if (depends_on_binding(rule, input) &&
		    !(input->binding && fits_binding(rule, input))) {
			skipped->unbound |= !input->binding;
			continue;
		}
		g_autoptr(json_t) recent =
		    rule->rate_limit ? recent_calls(rule, input) : NULL;
		if (!recent || json_object_size(recent) < rule->rate_limit)
			return rule;
		skipped->rate_exceeded = true;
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

/* Why, besides a concern, a call that its rule would let through is asked about. */
static const char *
reason_to_ask(
    const PolicyRule *rule, Action action, const GateInput *input, bool rate_exceeded)
{

	if (rate_exceeded)
		return "the policy's rate for it is used up";
	if (action == ACTION_AUTO && input->risk == RISK_DANGEROUS)
		return "a reviewing model never decides an L3 call";
	return is_sampled(rule, input->key) ? "it was drawn as a sample" : NULL;
}

static bool
waives_concern(const PolicyRule *rule, const GateInput *input)
{
	return rule &&
	    (rule_is_standing_approval(rule) ||
	        (rule->reviews_taint && input->reviewable));
}

GateVerdict
gate_judge(const Policy *policy, const GateInput *input)
{
	if (policy_exempts(input->tool))
		return (GateVerdict){ .action = ACTION_ALLOW };

	Skipped skipped = { 0 };
	g_autoptr(GPtrArray) rules = policy_tool_rules(policy, input->tool);
	const PolicyRule *rule = first_rule(rules, input, &skipped);
	if (!rule)
		rule = first_rule(
		    policy_rules(policy, risk_level(input->risk)), input, &skipped);
	Action action = rule ? rule->action : defaults[input->risk];
	GateVerdict verdict = { .action = action, .wants_binding = skipped.unbound };

	if (action == ACTION_TWO && !input->two_people) {
		verdict.action = ACTION_DENY;
		verdict.reason =
		    "it needs two approvers, and this desk has only its owner";
		return verdict;
	}
	const char *concern = waives_concern(rule, input) ? NULL : input->concern;
	const char *other = reason_to_ask(
	    action > ACTION_AUTO ? NULL : rule, action, input, skipped.rate_exceeded);
	if (concern || other || action > ACTION_AUTO) {
		verdict.action = MAX(action, ACTION_ASK);
		/* That a call which reaches others uses a network is no news. */
		bool obvious = action > ACTION_AUTO && input->risk >= RISK_OUTWARD &&
		    input->reviewable;
		verdict.reason = obvious ? other : concern ?: other;
		verdict.only_concern = !other && action <= ACTION_AUTO;
		return verdict;
	}
	verdict.rated = rule && rule->rate_limit ? rule : NULL;
	verdict.standing = rule && depends_on_binding(rule, input);
	return verdict;
}
