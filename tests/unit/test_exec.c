#include <sys/stat.h>

#include "base/file.h"
#include "daemon.h"
#include "daemon/tools/calls.h"

/* The record of intent that a crash leaves, for the key "k". */
#define INTENT(fields) "{'call/k': {'tool': 'pay', 'thread': 'a', " fields "}}"
#define IN_DOUBT INTENT("'tries': 1, 'doubt': true")

typedef struct {
	const char *what;
	const char *rows;
	const char *front; /* of tool.md */
	const char *run;   /* what the tool does after its effect */
	const char *check; /* or NULL */
	bool cancel;
	size_t effects;
	const char *outcome;
} ExecCase;

static void
given_script(
    const Scratch *scratch, const char *path, const char *first, const char *rest)
{
	g_autofree char *text = g_strdup_printf("#!/bin/sh\n%s\n%s\n", first, rest);
	given_file(scratch, path, text);
	assert_int_equal(fchmodat(scratch->fd, path, 0700, 0), 0);
}

static void
on_done(G_GNUC_UNUSED const Call *call, const Outcome *outcome, void *data)
{
	*(const char **)data = outcome->unknown ? "unknown"
	    : outcome->error                    ? "failed"
	                                        : "done";
}

static void
try_case(const ExecCase *c)
{
	g_autoptr(TestDaemon) daemon = test_daemon_new();
	const Scratch *scratch = daemon->scratch;
	g_autofree char *tool =
	    g_strdup_printf("---\nsandbox: none\n%s\n---\nPays.\n", c->front);
	given_file(scratch, "tools/pay/tool.md", tool);
	given_file(scratch, "work/effects", "");
	given_script(scratch, "tools/pay/run", "printf x >>effects", c->run);
	if (c->check)
		given_script(scratch, "tools/pay/check", "", c->check);
	Desk *desk = test_daemon_open(daemon, c->rows);

	const char *outcome = NULL;
	g_autoptr(json_t) args = json_object();
	Call *call = call_new(&(Call){ .desk = desk,
	                          .thread = "a",
	                          .id = "1",
	                          .key = "k",
	                          .tool = "pay",
	                          .args = args,
	                          .done = on_done,
	                          .data = &outcome },
	    0);
	(c->cancel ? calls_cancel : calls_execute)(call);
	while (!outcome)
		g_main_context_iteration(NULL, TRUE);

	g_autoptr(GBytes) effects = file_read(scratch->fd, "work/effects", KIB, NULL);
	if (g_bytes_get_size(effects) != c->effects || !g_str_equal(outcome, c->outcome))
		fail_msg("%s: %s after %zu effects", c->what, outcome,
		    g_bytes_get_size(effects));
	assert_false(table_has(desk->table, "call/k"));
}

TEST(exec_repeats_a_call_only_when_that_is_known_to_be_safe)
{
	static const ExecCase cases[] = {
		{ "a new call", "{}", "", "", NULL, false, 1, "done" },
		{ "a failure", "{}", "", "exit 1", NULL, false, 1, "failed" },
		{ "a death", "{}", "", "kill -9 $$", NULL, false, 1, "unknown" },
		{ "a death, idempotent", "{}", "idempotent: true", "kill -9 $$", NULL,
		    false, 3, "unknown" },
		{ "a crash between tries", INTENT("'tries': 1"), "", "", NULL, false, 1,
		    "done" },
		{ "a crash in a try", IN_DOUBT, "", "", NULL, false, 0, "unknown" },
		{ "a crash, idempotent",
		    INTENT("'tries': 1, 'doubt': true, 'idempotent': true"),
		    "idempotent: true", "", NULL, false, 1, "done" },
		{ "a crash, idempotent only since", IN_DOUBT, "idempotent: true", "",
		    NULL, false, 0, "unknown" },
		{ "a third crash, idempotent",
		    INTENT("'tries': 3, 'doubt': true, 'idempotent': true"),
		    "idempotent: true", "", NULL, false, 0, "unknown" },
		{ "check: it happened", IN_DOUBT, "", "", "exit 0", false, 0, "done" },
		{ "check: it did not", IN_DOUBT, "", "", "exit 1", false, 1, "done" },
		{ "check: broken", IN_DOUBT, "", "", "echo oops >&2; exit 1", false, 0,
		    "unknown" },
		{ "cancelled before it began", "{}", "", "", NULL, true, 0, "failed" },
		{ "cancelled in doubt", IN_DOUBT, "", "", NULL, true, 0, "unknown" },
		{ "cancelled, check: it did not", IN_DOUBT, "", "", "exit 1", true, 0,
		    "failed" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		try_case(&cases[i]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(exec_repeats_a_call_only_when_that_is_known_to_be_safe),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
