#include <fcntl.h>
#include <sys/stat.h>

#include "tools/credentials.h"
#include "tools/hosts.h"
#include "tools/tool.h"
#include "unit.h"

static Tool *
parse(const char *front, GError **err)
{
	g_autofree char *text = g_strdup_printf("---\n%s\n---\nDoes it.\n", front);
	return tool_parse("/srv/desk", "it", text, err);
}

TEST(tool_that_declares_nothing_is_outward_and_not_idempotent)
{
	g_autoptr(Tool) tool = tool_parse("/srv/desk", "it", "Does it.\n", NULL);
	assert_int_equal(tool->risk, RISK_OUTWARD);
	assert_false(tool->idempotent || tool->networked || tool->unconfined);
	assert_string_equal(tool->description, "Does it.");
	assert_true(field_is(tool->parameters, "type", "object"));
}

TEST(tool_is_read_as_people_type_it)
{
	g_autoptr(Tool) tool = parse(
	    "Risk: l0\nidempotent: yes\ntimeout: 2 minutes\nread: /var/log\nHosts: API.example.com",
	    NULL);
	assert_int_equal(tool->risk, RISK_READ);
	assert_true(tool->idempotent);
	assert_int_equal(tool->timeout, 2 * G_TIME_SPAN_MINUTE);
	assert_string_equal(tool->read[0], "/var/log");
	assert_non_null(hosts_find(tool->hosts, "api.example.com", -1));
}

TEST(tool_without_sandbox_is_at_least_outward)
{
	g_autoptr(Tool) low = parse("risk: L0\nsandbox: none", NULL);
	g_autoptr(Tool) high = parse("risk: L3\nsandbox: none", NULL);
	assert_int_equal(low->risk, RISK_OUTWARD);
	assert_int_equal(high->risk, RISK_DANGEROUS);
	assert_true(low->networked);
}

TEST(tool_errors_name_line_and_cause)
{
	static const char *const cases[][2] = {
		{ "risk: L1\nidempotant: true", "tool.md:3: idempotant" },
		{ "risk: high", "tool.md:2: risk" },
		{ "timeout: 60", "tool.md:2: timeout" },
		{ "timeout: 0s", "tool.md:2: timeout" },
		{ "read: [secrets]", "tool.md:2: read: /srv/desk/secrets: of the desk" },
		{ "read: [work/../.git]", "/srv/desk/.git: of the desk" },
		{ "write: [memory]", "may write only work/" },
		{ "read: [/proc/1]", "the sandbox has its own" },
		{ "hosts: ['*.example.com']", "no wildcard" },
		{ "hosts: [example.com/v1]", "no path" },
		{ "hosts:\n  a.example: {header: Bearer x}",
		    "tool.md:3: hosts.a.example.header" },
		{ "sandbox: none\nhosts: [a.example]", "needs the sandbox" },
		{ "parameters: {to: string}", "write a JSON Schema" },
		{ "parameters: {type: array}", "parameters.type" },
		{ "parameters: {properties: {to: {type: str}}}",
		    "parameters.properties.to.type" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) err = NULL;
		assert_null(parse(cases[i][0], &err));
		assert_contains(err->message, cases[i][1]);
	}
}

TEST(tool_cannot_take_a_levels_rules_by_its_name)
{
	assert_false(tool_check_name("L1", NULL));
	assert_true(tool_check_name("l10n", NULL));
}

TEST(hosts_match_by_whole_name_and_port)
{
	g_autoptr(Tool) tool =
	    parse("hosts:\n  a.example:\n  b.example:8443:\n  'http://[::1]:81':", NULL);
	assert_int_equal(hosts_find(tool->hosts, "a.example", -1)->port, 443);
	assert_false(hosts_find(tool->hosts, "a.example", 80)->plain);
	assert_false(hosts_find(tool->hosts, "b.example", 8443)->plain);
	assert_true(hosts_find(tool->hosts, "::1", 81)->plain);
	assert_null(hosts_find(tool->hosts, "a.example", 8443));
	assert_null(hosts_find(tool->hosts, "b.example", -1));
	assert_null(hosts_find(tool->hosts, "x.a.example", -1));
	assert_null(hosts_find(tool->hosts, "a.example.org", -1));
}

TEST(digest_follows_every_file_but_an_editors)
{
	g_autoptr(Scratch) desk = scratch_new();
	given_file(desk, "tools/it/tool.md", "Does it.\n");
	given_file(desk, "tools/it/lib/code", "one");
	g_autoptr(Tool) tool = tool_parse(desk->path, "it", "", NULL);
	g_autofree char *first = tool_digest(tool);

	given_file(desk, "tools/it/.tool.md.swp", "");
	g_autofree char *edited = tool_digest(tool);
	assert_string_equal(first, edited);

	given_file(desk, "tools/it/lib/code", "two");
	g_autofree char *changed = tool_digest(tool);
	assert_string_not_equal(first, changed);

	assert_int_equal(fchmodat(desk->fd, "tools/it/lib/code", 0700, 0), 0);
	g_autofree char *executable = tool_digest(tool);
	assert_string_not_equal(changed, executable);
}

TEST(credentials_go_into_text_and_come_out_of_binary)
{
	g_autoptr(Scratch) desk = scratch_new();
	given_file(desk, "secrets/TOKEN", "hunter22\n");
	g_autoptr(Secrets) secrets = secrets_load(desk->fd);
	g_autofree char *filled = secrets_fill(secrets, "{ {TOKEN}} {}", NULL);
	assert_string_equal(filled, "{ hunter22} {}");

	static const char given[] = "\0a\0\0hunter22\xff\0",
	                  wanted[] = "\0a\0\0[secret TOKEN]\xff\0";
	g_autoptr(GString) bytes = g_string_new_len(given, sizeof given - 1);
	g_autoptr(GBytes) redacted = credentials_redact(secrets, bytes);
	assert_int_equal(g_bytes_get_size(redacted), sizeof wanted - 1);
	assert_memory_equal(g_bytes_get_data(redacted, NULL), wanted, sizeof wanted - 1);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
		    tool_that_declares_nothing_is_outward_and_not_idempotent),
		cmocka_unit_test(tool_is_read_as_people_type_it),
		cmocka_unit_test(tool_without_sandbox_is_at_least_outward),
		cmocka_unit_test(tool_errors_name_line_and_cause),
		cmocka_unit_test(tool_cannot_take_a_levels_rules_by_its_name),
		cmocka_unit_test(hosts_match_by_whole_name_and_port),
		cmocka_unit_test(digest_follows_every_file_but_an_editors),
		cmocka_unit_test(credentials_go_into_text_and_come_out_of_binary),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
