/*
 * control.c - `nightdesk pause`, `resume`, `cancel`, `retry` and `new`.
 */
#include <stdio.h>

#include "base/file.h"
#include "base/layout.h"
#include "cli/commands.h"
#include "state/pause.h"
#include "state/thread_row.h"

static bool
has_thread(const Cli *cli, const Table *table, const char *name)
{
	g_autofree char *transcript = layout_transcript(name);
	return g_str_equal(name, "main") || thread_row_exists(table, name) ||
	    file_exists(cli->root, transcript);
}

static bool
has_timer(const Cli *cli, const Table *table, const char *name)
{
	g_autofree char *file = g_strdup_printf("timers/%s.md", name);
	return file_exists(cli->root, file) || pause_is_set(table, PAUSE_TIMER, name);
}

static char *
describe_target(const char *thread, const char *timer)
{
	if (thread)
		return g_strconcat("thread ", thread, NULL);
	return timer ? g_strconcat("timer ", timer, NULL) : g_strdup("the desk");
}

/* Only an order that is easily undone applies to everything when nothing is named. */
static bool
send_control(
    Cli *cli, const char *command, const char *done, bool needs_all, GError **err)
{
	g_autofree char *named_timer = NULL;
	gboolean all = FALSE;
	const GOptionEntry options[] = {
		{ "timer", 0, 0, G_OPTION_ARG_STRING, &named_timer,
		    "A timer and its threads", "NAME" },
		{ "all", 0, 0, G_OPTION_ARG_NONE, &all, "The whole desk", NULL },
		{ 0 },
	};
	if (!cli_open(cli, options, 0, 1, err))
		return false;
	const char *thread = cli->argc ? cli->argv[0] : NULL, *timer = named_timer;
	int targets = !!thread + !!timer + !!all;
	if (targets > 1 || (needs_all && !targets))
		return fail(err, EX_USAGE, "name one of: a thread, --timer NAME, --all");

	g_autoptr(Table) table = store_peek(cli->root, err);
	if (!table)
		return false;
	if (thread && !has_thread(cli, table, thread) && has_timer(cli, table, thread))
		timer = g_steal_pointer(&thread);
	if (thread && !has_thread(cli, table, thread))
		return fail(err, EX_NOINPUT,
		    "no thread or timer '%s'; see 'nightdesk status'", thread);
	if (timer && !has_timer(cli, table, timer))
		return fail(
		    err, EX_NOINPUT, "no timer '%s'; see 'nightdesk timers'", timer);

	if (!cli_order(cli,
	        json_pack(
	            "{ss ss* ss*}", "command", command, "thread", thread, "timer", timer),
	        err))
		return false;
	g_autofree char *target = describe_target(thread, timer);
	printf("%s %s%s.\n", done, target,
	    store_is_attended(cli->root) ? "" : ", as of the daemon's next start");
	return true;
}

bool
cmd_pause(Cli *cli, GError **err)
{
	return send_control(cli, "pause", "Paused", false, err);
}

bool
cmd_resume(Cli *cli, GError **err)
{
	return send_control(cli, "resume", "Resumed", false, err);
}

bool
cmd_cancel(Cli *cli, GError **err)
{
	return send_control(cli, "cancel", "Cancelled the work of", true, err);
}

bool
cmd_retry(Cli *cli, GError **err)
{
	return send_control(cli, "retry", "Retrying the work of", false, err);
}

bool
cmd_new(Cli *cli, GError **err)
{
	if (!cli_open(cli, NULL, 0, 1, err))
		return false;
	const char *thread = cli->argc ? cli->argv[0] : "main";
	g_autoptr(Table) table = store_peek(cli->root, err);
	if (!table)
		return false;
	if (!has_thread(cli, table, thread))
		return fail(
		    err, EX_NOINPUT, "no thread '%s'; see 'nightdesk status'", thread);
	if (!cli_order(
	        cli, json_pack("{ss ss}", "command", "new", "thread", thread), err))
		return false;
	printf("Thread %s starts a fresh session with its next message.\n", thread);
	return true;
}
