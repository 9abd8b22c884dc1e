/*
 * control.c - `nightdesk pause`, `resume`, `cancel`, `retry` and `new`.
 */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/front.h"
#include "base/layout.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/names.h"
#include "state/job_row.h"
#include "store/store.h"
#include "timers/timer.h"

/* Replaces what was typed with a name. A bare word may turn out to be a timer's. */
static bool
find_target(const Cli *cli, const char *word, const char *typed_timer, char **thread,
    char **timer, GError **err)
{
	g_autoptr(Table) table = store_peek(cli->root, err);
	if (!table || (word && !names_find_either(cli, table, word, thread, timer, err)))
		return false;
	if (word && !*thread && !*timer)
		return fail(err, EX_NOINPUT,
		    "no thread or timer '%s'; see 'nightdesk status'", word);
	return !typed_timer || (*timer = names_need_timer(cli, table, typed_timer, err));
}

/* Takes paused: out of a timer's file, which no order could outweigh. */
static bool
unpause_file(const Cli *cli, const char *timer, GError **err)
{
	g_autofree char *path = timer_path(timer);
	g_autoptr(GBytes) bytes =
	    file_read_beneath(cli->root, path, TIMER_MAX_SIZE, NULL);
	const char *text =
	    bytes && bytes_are_text(bytes) ? g_bytes_get_data(bytes, NULL) : "";
	g_autofree char *resumed = front_with_lines(text, "paused", "");
	return g_str_equal(text, resumed) ||
	    file_deliver(
	        cli->root, INBOX_DIR "/tmp", path, resumed, strlen(resumed), err);
}

static char *
describe_target(const char *thread, const char *timer)
{
	if (thread)
		return g_strconcat("thread ", thread, NULL);
	return timer ? g_strconcat("timer ", timer, NULL) : g_strdup("the desk");
}

static bool
is_job(const Cli *cli, const char *name)
{
	g_autoptr(Table) table = store_peek(cli->root, NULL);
	g_autoptr(json_t) job = table ? job_row_find(table, name) : NULL;
	return job != NULL;
}

static bool
cancel_job(Cli *cli, const char *name, GError **err)
{
	if (!cli_order(cli, json_pack("{ss ss}", "command", "cancel", "job", name), err))
		return false;
	printf("Cancelled %s.\n", name);
	return true;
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
	const char *word = cli->argc ? cli->argv[0] : NULL;
	int targets = !!word + !!named_timer + !!all;
	if (targets > 1 || (needs_all && !targets))
		return fail(err, EX_USAGE, "name one of: a thread, --timer NAME, --all");

	if (word && g_str_equal(command, "cancel") && is_job(cli, word))
		return cancel_job(cli, word, err);

	g_autofree char *thread = NULL, *timer = NULL;
	if (!find_target(cli, word, named_timer, &thread, &timer, err))
		return false;
	if (timer && g_str_equal(command, "resume") && !unpause_file(cli, timer, err))
		return false;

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
	const char *typed = cli->argc ? cli->argv[0] : "main";
	g_autoptr(Table) table = store_peek(cli->root, err);
	if (!table)
		return false;
	g_autofree char *thread = names_find_thread(cli, table, typed, err);
	if (!thread)
		return !*err &&
		    fail(
		        err, EX_NOINPUT, "no thread '%s'; see 'nightdesk status'", typed);
	if (!cli_order(
	        cli, json_pack("{ss ss}", "command", "new", "thread", thread), err))
		return false;
	printf("Thread %s starts a fresh session with its next message.\n", thread);
	return true;
}
