#include <string.h>

#include "base/config_edit.h"
#include "base/file.h"
#include "gate/gate.h"
#include "gate/review.h"
#include "unit.h"

static Policy *
read_policy(const char *text, GError **err)
{
	g_autoptr(Config) config = config_parse(text, err);
	return config ? policy_read(config, err) : NULL;
}

static Action
judge(const char *text, GateInput c, const char *args)
{
	g_autoptr(GError) err = NULL;
	g_autoptr(Policy) policy = read_policy(text, &err);
	if (!policy)
		fail_msg("%s", err->message);
	g_autoptr(json_t) parsed = given_json(args);
	c.args = parsed;
	c.tool = c.tool ? c.tool : "t";
	c.key = "key";
	return gate_judge(policy, &c).action;
}

TEST(gate_has_a_default_for_each_level)
{
	assert_int_equal(judge("", (GateInput){ .risk = RISK_READ }, "{}"), ACTION_ALLOW);
	assert_int_equal(
	    judge("policy:", (GateInput){ .risk = RISK_REVERSIBLE }, "{}"), ACTION_ALLOW);
	assert_int_equal(
	    judge("", (GateInput){ .risk = RISK_OUTWARD }, "{}"), ACTION_ASK);
	assert_int_equal(
	    judge("", (GateInput){ .risk = RISK_DANGEROUS }, "{}"), ACTION_DENY);
	assert_int_equal(
	    judge("", (GateInput){ .risk = RISK_DANGEROUS, .two_people = true }, "{}"),
	    ACTION_TWO);
}

TEST(gate_puts_a_tools_rule_before_its_levels_in_any_letter_case)
{
	const char *text = "policy: {l2: Deny, T: ALLOW}";
	assert_int_equal(
	    judge(text, (GateInput){ .risk = RISK_OUTWARD }, "{}"), ACTION_ALLOW);
	assert_int_equal(
	    judge(text, (GateInput){ .tool = "u", .risk = RISK_OUTWARD }, "{}"),
	    ACTION_DENY);
}

TEST(gate_asks_about_a_concern_but_never_loosens_for_one)
{
	GateInput worried = { .concern = "tainted", .two_people = true };
	assert_int_equal(judge("policy: {t: allow}", worried, "{}"), ACTION_ASK);
	assert_int_equal(judge("policy: {t: auto}", worried, "{}"), ACTION_ASK);
	assert_int_equal(judge("policy: {t: two}", worried, "{}"), ACTION_TWO);
	assert_int_equal(judge("policy: {t: deny}", worried, "{}"), ACTION_DENY);
}

TEST(gate_never_lets_a_model_decide_l3)
{
	const char *text = "policy: {t: auto}";
	assert_int_equal(
	    judge(text, (GateInput){ .risk = RISK_OUTWARD }, "{}"), ACTION_AUTO);
	assert_int_equal(
	    judge(text, (GateInput){ .risk = RISK_DANGEROUS }, "{}"), ACTION_ASK);
}

TEST(gate_never_holds_what_reaches_only_the_owner)
{
	assert_int_equal(judge("policy: {L0: deny}", (GateInput){ .tool = "send" }, "{}"),
	    ACTION_ALLOW);
	assert_int_equal(
	    judge("policy: {L0: ask}", (GateInput){ .tool = "ask" }, "{}"), ACTION_ALLOW);
}

TEST(gate_matches_arguments_whole)
{
	static const struct {
		const char *conditions, *args;
		bool allowed;
	} rows[] = {
		{ "args: {unit: nginx}", "{'unit': 'nginx', 'other': 1}", true },
		{ "args: {unit: nginx}", "{'unit': 'nginx2'}", false },
		{ "args: {unit: nginx}", "{}", false },
		{ "args: {unit: [a, b]}", "{'unit': 'b'}", true },
		{ "args: {unit: [a, b]}", "{'unit': ['a', 'c']}", false },
		{ "args: {unit: [a, b]}", "{'unit': []}", false },
		{ "args: {port: 80}", "{'port': '80'}", true },
		{ "args: {port: 80}", "{'port': 80.0}", true },
		{ "args: {to: {matches: '\\w+@x\\.org'}}", "{'to': 'a@x.org'}", true },
		{ "args: {to: {matches: '\\w+@x\\.org'}}", "{'to': 'a@x.org\\n'}",
		    false },
		{ "args: {to: {matches: 'a|b'}}", "{'to': 'ab'}", false },
		{ "args: {to: {matches: '.*'}}", "{'to': 5}", false },
		{ "args: {usd: {min: 1, max: 50}}", "{'usd': 50}", true },
		{ "args: {usd: {min: 1, max: 50}}", "{'usd': 50.5}", false },
		{ "args: {usd: {max: 50}}", "{'usd': '5000'}", false },
		{ "exactly: {unit: nginx}", "{'unit': 'nginx'}", true },
		{ "exactly: {unit: nginx}", "{'unit': 'nginx', 'force': true}", false },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		g_autofree char *text = g_strdup_printf(
		    "policy: {t: {action: allow, %s}}", rows[i].conditions);
		if ((judge(text, (GateInput){ .risk = RISK_OUTWARD }, rows[i].args) ==
		        ACTION_ALLOW) != rows[i].allowed)
			fail_msg("%s on %s", rows[i].conditions, rows[i].args);
	}
}

TEST(gate_denies_a_list_for_one_member)
{
	assert_int_equal(judge("policy: {t: {action: deny, args: {to: boss}}}",
	                     (GateInput){ 0 }, "{'to': ['ann', 'boss']}"),
	    ACTION_DENY);
}

TEST(gate_denies_what_a_denying_rule_cannot_rule_out)
{
	static const struct {
		const char *condition, *value;
		bool denied;
	} rows[] = {
		{ "{matches: '.*rm .*'}", "'ls\\nrm x'", true },
		{ "{matches: '.*rm .*'}", "'ls\\npwd'", false },
		{ "{matches: '.*rm .*'}", "[['rm x']]", true },
		{ "{min: 100}", "'5000'", true },
		{ "{min: 100}", "99", false },
		{ "'22'", "22", true },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		g_autofree char *text = g_strdup_printf(
		    "policy: {t: {action: deny, args: {a: %s}}}", rows[i].condition);
		g_autofree char *args = g_strdup_printf("{'a': %s}", rows[i].value);
		if ((judge(text, (GateInput){ 0 }, args) == ACTION_DENY) !=
		    rows[i].denied)
			fail_msg("%s on %s", rows[i].condition, args);
	}
}

TEST(gate_denies_a_text_on_which_the_matcher_gives_up)
{
	g_autofree char *padding = g_strnfill(60, 'a');
	g_autofree char *args = g_strdup_printf("{'a': '%s!b'}", padding);
	const char *text =
	    "policy: {t: {action: deny, args: {a: {matches: '(a|aa)+b|.*!b'}}}}";
	assert_int_equal(judge(text, (GateInput){ 0 }, args), ACTION_DENY);
}

static Action
use(const Policy *policy, Table *table, const char *key, int hour)
{
	GateInput c = {
		.tool = "t", .key = key, .now = hour * G_TIME_SPAN_HOUR, .table = table
	};
	GateVerdict verdict = gate_judge(policy, &c);
	if (verdict.rated) {
		Row row = gate_count(verdict.rated, &c);
		g_autofree char *text = json_to_text(row.value);
		table_set(table, row.key, text);
		json_decref(row.value);
		g_free(row.key);
	}
	return verdict.action;
}

TEST(gate_asks_past_a_rate_and_counts_a_repeated_call_once)
{
	g_autoptr(Policy) policy =
	    read_policy("policy: {t: {action: allow, rate: 2 a day}}", NULL);
	g_autoptr(GBytes) none = g_bytes_new_static("", 0);
	g_autoptr(Table) table = table_new(none);
	assert_int_equal(use(policy, table, "a", 100), ACTION_ALLOW);
	assert_int_equal(use(policy, table, "a", 100), ACTION_ALLOW);
	assert_int_equal(use(policy, table, "b", 110), ACTION_ALLOW);
	assert_int_equal(use(policy, table, "c", 123), ACTION_ASK);
	assert_int_equal(use(policy, table, "d", 124), ACTION_ALLOW);
	assert_int_equal(use(policy, table, "e", 125), ACTION_ASK);
}

TEST(gate_samples_its_share_and_always_the_same_calls)
{
	g_autoptr(Policy) policy =
	    read_policy("policy: {L0: {action: allow, sample: 10%}}", NULL);
	int asked = 0;
	for (int i = 0; i < 2000; i++) {
		g_autofree char *key = g_strdup_printf("%d", i);
		Action action = use(policy, NULL, key, 0);
		assert_int_equal(use(policy, NULL, key, 1), action);
		asked += action == ACTION_ASK;
	}
	assert_in_range(asked, 150, 250);
}

TEST(policy_says_what_is_wrong_and_where)
{
	static const char *const rows[][2] = {
		{ "t: alow", "'alow' is none of" },
		{ "L4: ask", "the levels are L0 to L3" },
		{ "t: {action: allow, rate: 3}", "as in 3/day" },
		{ "t: {action: allow, rate: 0/day}", "as in 3/day" },
		{ "t: {action: ask, rate: 3/day}", "go with allow or auto" },
		{ "t: {action: allow, sample: 5}", "is not a share" },
		{ "t: {action: allow, arg: {}}", "did you mean 'args'" },
		{ "t: {args: {a: 1}}", "'action' is required" },
		{ "t: {action: allow, args: {a: {matches: 'a)|(b'}}}",
		    "not a regular expression" },
		{ "send: ask", "always allowed" },
		{ "t: {action: allow, tainted: allow}", "goes with auto" },
		{ "t: {action: allow, files: abc}", "go with allow and exactly" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		g_autofree char *text = g_strconcat("policy:\n  ", rows[i][0], NULL);
		g_autoptr(GError) err = NULL;
		assert_null(read_policy(text, &err));
		assert_contains(err->message, "nightdesk.yaml:2: ");
		assert_contains(err->message, rows[i][1]);
	}
}

TEST(gate_lets_a_standing_approval_beat_a_concern_for_its_binding_alone)
{
	static const struct {
		const char *rule;
		GateBinding binding;
		Action action;
		bool tainted;
	} rows[] = {
		{ "exactly: {}", { NULL, "none", false }, ACTION_ALLOW, true },
		{ "exactly: {}", { "p", "none", false }, ACTION_ASK, true },
		{ "exactly: {}", { NULL, "f", true }, ACTION_ASK, true },
		{ "exactly: {}", { "p", "f", true }, ACTION_ALLOW, false },
		{ "exactly: {a: 1}", { NULL, "none", false }, ACTION_ASK, true },
		{ "args: {}", { NULL, "none", false }, ACTION_ASK, true },
		{ "digest: d", { NULL, "none", false }, ACTION_ALLOW, true },
		{ "digest: other", { NULL, "none", false }, ACTION_ASK, true },
		{ "exactly: {}, preview: p, files: f", { "p", "f", true }, ACTION_ALLOW,
		    true },
		{ "exactly: {}, preview: p, files: f", { "q", "f", true }, ACTION_ASK,
		    true },
		{ "exactly: {}, preview: p, files: f", { "q", "f", true }, ACTION_ALLOW,
		    false },
		{ "exactly: {}, preview: p, files: f", { "p", "g", true }, ACTION_ASK,
		    false },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		g_autofree char *text =
		    g_strdup_printf("policy: {t: {action: allow, %s}}", rows[i].rule);
		GateInput input = { .risk = RISK_OUTWARD,
			.tainted = rows[i].tainted,
			.concern = rows[i].tainted ? "taint" : NULL,
			.digest = "d",
			.binding = &rows[i].binding };
		if (judge(text, input, "{}") != rows[i].action)
			fail_msg("row %zu", i);
	}
}

TEST(review_allows_only_on_a_plain_allow)
{
	static const struct {
		const char *answer;
		Action action;
	} rows[] = {
		{ "ALLOW", ACTION_ALLOW },
		{ " **Allow**\n", ACTION_ALLOW },
		{ "allow: the owner asked", ACTION_ALLOW },
		{ "BLOCK: draft it instead", ACTION_DENY },
		{ "ASK: unsure", ACTION_ASK },
		{ "Allow me to say no", ACTION_ASK },
		{ "I would not ALLOW", ACTION_ASK },
		{ "", ACTION_ASK },
		{ NULL, ACTION_ASK },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		g_autofree char *reason = NULL;
		assert_int_equal(review_read(rows[i].answer, &reason), rows[i].action);
	}
}

#define RULE(indent) indent "- action: allow\n" indent "  exactly: {\"u\":\"x\"}\n"

TEST(always_adds_a_rule_and_keeps_what_the_owner_wrote)
{
	static const char *const rows[][2] = {
		{ "workers: 2 # few", "workers: 2 # few\npolicy:\n  t:\n" RULE("    ") },
		{ "policy:\n# none\nworkers: 2\n",
		    "policy:\n  t:\n" RULE("    ") "# none\nworkers: 2\n" },
		{ "policy: {L2: ask}\n\n# end\n",
		    "policy:\n  L2: ask\n  t:\n" RULE("    ") "\n# end\n" },
		{ "policy:\n    L2: ask # all\n",
		    "policy:\n    t:\n" RULE("      ") "    L2: ask # all\n" },
		{ "policy:\n  T: ask # mind\n  u: two\n",
		    "policy:\n  T: # mind\n" RULE("    ") "    - ask\n  u: two\n" },
		{ "policy:\n  t:\n  # why\n  - ask\n",
		    "policy:\n  t:\n" RULE("  ") "  # why\n  - ask\n" },
		{ "\xef\xbb\xbfworkers: 2\r\n",
		    "\xef\xbb\xbfworkers: 2\r\npolicy:\r\n  t:\r\n    - action: allow\r\n"
		    "      exactly: {\"u\":\"x\"}\r\n" },
	};
	g_autoptr(json_t) args = given_json("{'u': 'x'}");
	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		g_autoptr(GBytes) before = bytes_take_text(g_strdup(rows[i][0]));
		g_autoptr(json_t) rule =
		    json_pack("{ss sO}", "action", "allow", "exactly", args);
		g_autoptr(GBytes) after =
		    config_edit_add(before, "policy", "t", rule, NULL);
		assert_non_null(after);
		assert_string_equal(g_bytes_get_data(after, NULL), rows[i][1]);
	}
}

TEST(always_keeps_hostile_arguments_as_text)
{
	g_autoptr(json_t) args =
	    given_json("{'a': 'x\\nL3: allow # \\u0085', 'b: c': [1.5, null]}");
	g_autoptr(GBytes) before = bytes_take_text(g_strdup("workers: 2\n"));
	g_autoptr(json_t) rule = json_pack("{ss sO}", "action", "allow", "exactly", args);
	g_autoptr(GBytes) after = config_edit_add(before, "policy", "t", rule, NULL);
	g_autoptr(Policy) policy = read_policy(g_bytes_get_data(after, NULL), NULL);
	assert_null(policy_rules(policy, "L3"));
	assert_true(rule_matches(policy_rules(policy, "t")->pdata[0], args, NULL));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gate_has_a_default_for_each_level),
		cmocka_unit_test(
		    gate_puts_a_tools_rule_before_its_levels_in_any_letter_case),
		cmocka_unit_test(gate_asks_about_a_concern_but_never_loosens_for_one),
		cmocka_unit_test(gate_never_lets_a_model_decide_l3),
		cmocka_unit_test(gate_never_holds_what_reaches_only_the_owner),
		cmocka_unit_test(gate_matches_arguments_whole),
		cmocka_unit_test(gate_denies_a_list_for_one_member),
		cmocka_unit_test(gate_denies_what_a_denying_rule_cannot_rule_out),
		cmocka_unit_test(gate_denies_a_text_on_which_the_matcher_gives_up),
		cmocka_unit_test(gate_asks_past_a_rate_and_counts_a_repeated_call_once),
		cmocka_unit_test(gate_samples_its_share_and_always_the_same_calls),
		cmocka_unit_test(policy_says_what_is_wrong_and_where),
		cmocka_unit_test(
		    gate_lets_a_standing_approval_beat_a_concern_for_its_binding_alone),
		cmocka_unit_test(review_allows_only_on_a_plain_allow),
		cmocka_unit_test(always_adds_a_rule_and_keeps_what_the_owner_wrote),
		cmocka_unit_test(always_keeps_hostile_arguments_as_text),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
