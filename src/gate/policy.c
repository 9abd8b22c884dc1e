#include "gate/policy.h"

#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"

#define MAX_RATE 10000

struct Policy {
	GHashTable *rules;    /* a name in lower case to its Rules */
	GPtrArray *wildcards; /* the keys of rules that have * or ?, longest first */
};

static const char *const actions[] = { "allow", "auto", "ask", "two", "deny", NULL };

/* clang-format off */
static const char schema[] = JSON_TEXT({
	"type": "object",
	"additionalProperties": {
		"type": "array",
		"maxItems": 1000,
		"items": {
			"type": ["string", "object"],
			"required": ["action"],
			"additionalProperties": false,
			"properties": {
				"action": {"type": "string"},
				"rate": {"type": "string"},
				"sample": {"type": "string"},
				"exactly": {"type": "object"},
				"digest": {"type": "string"},
				"preview": {"type": "string"},
				"files": {"type": "string"},
				"tainted": {"enum": ["ask", "allow"]},
				"args": {
					"type": "object",
					"additionalProperties": {
						"additionalProperties": false,
						"properties": {
							"matches": {"type": "string"},
							"min": {"type": "number"},
							"max": {"type": "number"}
						}
					}
				}
			}
		}
	}
});
/* clang-format on */

const char *
risk_level(Risk risk)
{
	static const char *const levels[] = { "L0", "L1", "L2", "L3" };
	return levels[risk];
}

bool
policy_exempts(const char *tool)
{
	static const char *const exempt[] = { "send", "silent", "wait", "ask", NULL };
	return g_strv_contains(exempt, tool);
}

static void
rule_free(void *data)
{
	PolicyRule *rule = data;
	g_hash_table_unref(rule->patterns);
	json_decref(rule->args);
	json_decref(rule->exactly);
	g_free(rule->counter);
	g_free(rule->digest);
	g_free(rule->preview);
	g_free(rule->files);
	g_free(rule);
}

static bool
read_action(PolicyRule *rule, const char *word, GError **err)
{
	for (size_t i = 0; actions[i]; i++)
		if (g_ascii_strcasecmp(word, actions[i]) == 0) {
			rule->action = (Action)i;
			return true;
		}
	return fail(
	    err, EX_CONFIG, "'%s' is none of allow, auto, ask, two and deny", word);
}

/* "3/day", "10 per 15m", "3 a day". */
static bool
read_rate(PolicyRule *rule, const char *text, GError **err)
{
	if (!text)
		return true;
	g_auto(GStrv) parts = g_regex_split_simple(
	    "\\s*/\\s*|\\s+(?:per|an?|every)\\s+", text, G_REGEX_CASELESS, 0);
	guint64 rate_limit = 0;
	if (g_strv_length(parts) == 2 &&
	    g_ascii_string_to_unsigned(parts[0], 10, 1, MAX_RATE, &rate_limit, NULL)) {
		g_autofree char *period =
		    g_strconcat(g_ascii_isdigit(*parts[1]) ? "" : "1", parts[1], NULL);
		if (duration_parse(period, &rule->period, NULL) && rule->period > 0) {
			rule->rate_limit = rate_limit;
			return true;
		}
	}
	return fail(err, EX_CONFIG,
	    "rate '%s' is not a count of 1 to %d and a period, as in 3/day or 10/15m",
	    text, MAX_RATE);
}

/* "5%" or 0.05. */
static bool
read_sample(PolicyRule *rule, const char *text, GError **err)
{
	if (!text)
		return true;
	char *end = NULL;
	double share = g_ascii_strtod(text, &end);
	const char *unit = end + strspn(end, " ");
	rule->sample = *unit ? share / 100 : share;
	if (end == text || (*unit && !g_str_equal(unit, "%")) ||
	    !(rule->sample >= 0 && rule->sample <= 1))
		return fail(err, EX_CONFIG,
		    "sample '%s' is not a share, as in 5%% or 0.05", text);
	return true;
}

/* Whether a rule holds calls back. In doubt, only such a rule matches. */
static bool
is_strict(const PolicyRule *rule)
{
	return rule->action > ACTION_AUTO;
}

static bool
read_patterns(PolicyRule *rule, GError **err)
{
	const char *name;
	json_t *condition;
	json_object_foreach(rule->args, name, condition) {
		const char *pattern = field_str(condition, "matches");
		if (!pattern)
			continue;
		g_autofree char *whole = g_strdup_printf("\\A(?:%s)\\z", pattern);
		g_autoptr(GRegex) alone = g_regex_new(pattern, 0, 0, NULL);
		GRegexCompileFlags flags = is_strict(rule) ? G_REGEX_DOTALL : 0;
		GRegex *regex = alone ? g_regex_new(whole, flags, 0, NULL) : NULL;
		if (!regex)
			return fail(
			    err, EX_CONFIG, "'%s' is not a regular expression", pattern);
		g_hash_table_insert(rule->patterns, (char *)name, regex);
	}
	return true;
}

static char *
counter_name(const PolicyRule *rule, const char *name)
{
	g_autoptr(json_t) identity = json_pack(
	    "[sO?O?I]", name, rule->args, rule->exactly, (json_int_t)rule->period);
	g_autofree char *text = json_to_text(identity);
	return text_digest(text, strlen(text));
}

static bool
read_rule(PolicyRule *rule, const char *name, const json_t *fields, GError **err)
{
	rule->patterns = g_hash_table_new_full(
	    g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_regex_unref);
	rule->args = json_deep_copy(json_object_get(fields, "args"));
	rule->exactly = json_deep_copy(json_object_get(fields, "exactly"));
	rule->digest = g_strdup(field_str(fields, "digest"));
	rule->preview = g_strdup(field_str(fields, "preview"));
	rule->files = g_strdup(field_str(fields, "files"));
	rule->reviews_taint = field_is(fields, "tainted", "allow");
	const char *action = json_is_string(fields) ? json_string_value(fields)
	                                            : field_str(fields, "action");
	if (!read_action(rule, action, err) ||
	    !read_rate(rule, field_str(fields, "rate"), err) ||
	    !read_sample(rule, field_str(fields, "sample"), err) ||
	    !read_patterns(rule, err))
		return false;

	if ((rule->rate_limit || rule->sample > 0) && is_strict(rule))
		return fail(err, EX_CONFIG, "rate and sample go with allow or auto");
	if (rule->reviews_taint && rule->action != ACTION_AUTO)
		return fail(err, EX_CONFIG,
		    "tainted: allow goes with auto; to trust a tool, put it in its tool.md");
	if ((rule->preview || rule->files) && !rule_is_standing_approval(rule))
		return fail(
		    err, EX_CONFIG, "preview and files go with allow and exactly");
	if (policy_exempts(name) && (rule->action != ACTION_ALLOW || rule->rate_limit))
		return fail(err, EX_CONFIG,
		    "%s reaches no one but you, and is always allowed", name);
	rule->counter = counter_name(rule, name);
	return true;
}

static bool
read_rules(Policy *policy, const char *key, const json_t *list, GError **err)
{
	g_autofree char *name = g_ascii_strdown(key, -1);
	if (name[0] == 'l' && name[1] > '3' && name[1] <= '9' && !name[2])
		return fail(err, EX_CONFIG, "policy.%s: the levels are L0 to L3", key);
	if (g_hash_table_contains(policy->rules, name))
		return fail(err, EX_CONFIG, "policy.%s: is given twice", key);

	GPtrArray *rules = g_ptr_array_new_with_free_func(rule_free);
	g_hash_table_insert(policy->rules, g_strdup(name), rules);
	if (strpbrk(name, "*?"))
		g_ptr_array_add(policy->wildcards, g_strdup(name));
	for (size_t i = 0; i < json_array_size(list); i++) {
		g_ptr_array_add(rules, g_new0(PolicyRule, 1));
		if (!read_rule(rules->pdata[i], name, json_array_get(list, i), err)) {
			g_prefix_error(err, "policy.%s.%zu: ", key, i);
			return false;
		}
	}
	return true;
}

static int
longest_first(const void *a, const void *b)
{
	return (int)strlen(*(char *const *)b) - (int)strlen(*(char *const *)a);
}

Policy *
policy_read(Config *config, GError **err)
{
	if (!json_is_null(config_get(config, "policy")) &&
	    !yaml_check(config->yaml, "policy", schema, err))
		return NULL;

	g_autoptr(Policy) policy = g_new0(Policy, 1);
	policy->rules = g_hash_table_new_full(
	    g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
	policy->wildcards = g_ptr_array_new_with_free_func(g_free);
	const char *key;
	json_t *list;
	json_object_foreach(config_get(config, "policy"), key, list)
		if (!read_rules(policy, key, list, err)) {
			yaml_blame(config->yaml, err);
			return NULL;
		}
	g_ptr_array_sort(policy->wildcards, longest_first);
	return g_steal_pointer(&policy);
}

void
policy_free(Policy *policy)
{
	g_hash_table_unref(policy->rules);
	g_ptr_array_unref(policy->wildcards);
	g_free(policy);
}

const GPtrArray *
policy_rules(const Policy *policy, const char *name)
{
	g_autofree char *folded = g_ascii_strdown(name, -1);
	return g_hash_table_lookup(policy->rules, folded);
}

static void
add_rules(GPtrArray *all, const GPtrArray *rules)
{
	for (guint i = 0; rules && i < rules->len; i++)
		g_ptr_array_add(all, rules->pdata[i]);
}

GPtrArray *
policy_tool_rules(const Policy *policy, const char *tool)
{
	g_autofree char *folded = g_ascii_strdown(tool, -1);
	GPtrArray *all = g_ptr_array_new();
	add_rules(all, policy_rules(policy, tool));
	for (guint i = 0; i < policy->wildcards->len; i++)
		if (g_pattern_match_simple(policy->wildcards->pdata[i], folded))
			add_rules(all, policy_rules(policy, policy->wildcards->pdata[i]));
	return all;
}

/* YAML cannot tell 8080 from "8080" as its writer meant it, so neither do we. */
static bool
is_same(const json_t *wanted, const json_t *value)
{
	if (json_is_string(wanted) == json_is_string(value))
		return json_same(wanted, value);
	g_autofree char *spelled = json_to_text(json_is_string(value) ? wanted : value);
	return g_str_equal(
	    spelled, json_string_value(value) ?: json_string_value(wanted));
}

/* unsure is the answer for what cannot be judged: no text, or too much to match. */
static bool
fits_pattern(const GRegex *pattern, const json_t *value, bool unsure)
{
	if (!json_is_string(value))
		return unsure;
	g_autoptr(GError) err = NULL;
	bool fits =
	    g_regex_match_full(pattern, json_string_value(value), -1, 0, 0, NULL, &err);
	return err ? unsure : fits;
}

static bool
fits_range(const json_t *condition, const json_t *value, bool unsure)
{
	const json_t *min = json_object_get(condition, "min");
	const json_t *max = json_object_get(condition, "max");
	if ((min || max) && !json_is_number(value))
		return unsure;
	return (!min || number_value(value) >= number_value(min)) &&
	    (!max || number_value(value) <= number_value(max));
}

static bool
meets_condition(const PolicyRule *rule, const char *name, const json_t *value)
{
	const json_t *condition = json_object_get(rule->args, name);
	for (size_t i = 0; i < json_array_size(condition); i++)
		if (is_same(json_array_get(condition, i), value))
			return true;
	if (!json_is_object(condition))
		return is_same(condition, value);

	const GRegex *pattern = g_hash_table_lookup(rule->patterns, name);
	return (!pattern || fits_pattern(pattern, value, is_strict(rule))) &&
	    fits_range(condition, value, is_strict(rule));
}

/* A list of recipients is allowed only if all are, and is caught if any is. */
static bool
argument_matches(const PolicyRule *rule, const char *name, const json_t *value)
{
	if (!json_is_array(value))
		return value && meets_condition(rule, name, value);

	size_t met = 0;
	for (size_t i = 0; i < json_array_size(value); i++)
		met += meets_condition(rule, name, json_array_get(value, i));
	return met > 0 && (is_strict(rule) || met == json_array_size(value));
}

bool
rule_is_standing_approval(const PolicyRule *rule)
{
	return rule->action == ACTION_ALLOW && (rule->exactly || rule->digest);
}

bool
rule_matches(const PolicyRule *rule, const json_t *args, const char *digest)
{
	if (rule->digest && g_strcmp0(rule->digest, digest) != 0)
		return false;
	const char *name;
	G_GNUC_UNUSED json_t *condition;
	json_object_foreach(rule->args, name, condition)
		if (!argument_matches(rule, name, json_object_get(args, name)))
			return false;
	return !rule->exactly || json_same(rule->exactly, args);
}

bool
policy_has_digests(const Policy *policy, const char *tool)
{
	g_autoptr(GPtrArray) rules = policy_tool_rules(policy, tool);
	for (guint i = 0; i < rules->len; i++)
		if (((const PolicyRule *)rules->pdata[i])->digest)
			return true;
	return false;
}
