/* forget.c - say what forgetting a file takes, ask, and do it. */
#include "cli/commands.h"
#include "cli/prompt.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/layout.h"
#include "base/text.h"
#include "cli/path.h"
#include "cli/quiesce.h"
#include "cli/ticker.h"
#include "daemon/history/forget.h"
#include "daemon/history/mirror.h"
#include "history/entry.h"
#include "history/git_exec.h"
#include "store/spool_lock.h"

#define MOST_NAMED 20

static bool
check_forgettable(const char *path, GError **err)
{
	static const char *const folders[] = { "memory/", "timers/", "approvals/closed/",
		"work/", THREADS_DIR "/" };
	for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
		if (g_str_has_prefix(path, folders[i]))
			return true;
	return fail(err, EX_USAGE,
	    "%s is not in memory/, timers/, approvals/closed/, work/ or " THREADS_DIR "/",
	    path);
}

static void
print_line(const char *verb, const char *what)
{
	g_autofree char *line = text_line(what, 500);
	printf("%-8s %s\n", verb, line);
}

static bool
is_in_git(const ForgetPlan *plan)
{
	const GPtrArray *found = plan->scan->found;
	for (guint i = 0; i < found->len; i++)
		if (!repo_never_tracks(((const Redaction *)found->pdata[i])->path))
			return true;
	return g_hash_table_size(plan->versions);
}

static void
print_plan(const ForgetPlan *plan)
{
	const ForgetScan *scan = plan->scan;
	if (scan->content)
		print_line("remove", scan->path);
	for (guint i = 0; i < scan->found->len; i++) {
		const Redaction *copy = scan->found->pdata[i];
		print_line(copy->after ? "scrub" : "remove", copy->path);
	}
	for (guint i = 0; i < scan->rewritten->len; i++)
		print_line(
		    "scrub", ((const TranscriptScan *)scan->rewritten->pdata[i])->path);
	print_line("scrub", "the daemon's log and state");
	print_line("drop", "the search index, which is built anew");

	if (plan->history)
		print_line("rewrite", "git's history");
	else if (is_in_git(plan))
		print_line("leave", "git's history, which has the text; see --history");
	for (guint i = 0; i < scan->shared->len; i++) {
		g_autofree char *other = g_strconcat(scan->shared->pdata[i],
		    ", which another thread or a note names", NULL);
		print_line("leave", other);
	}
	for (guint i = 0; i < MIN(scan->elsewhere->len, MOST_NAMED); i++) {
		g_autofree char *other = g_strconcat(scan->elsewhere->pdata[i],
		    ", which has some of the same words", NULL);
		print_line("leave", other);
	}
	if (scan->elsewhere->len > MOST_NAMED)
		printf("%-8s %u more such files\n", "leave",
		    scan->elsewhere->len - MOST_NAMED);
}

static void
print_remotes(const char *desk)
{
	g_autofree char *output =
	    git_exec_run(desk, (const char *[]){ "remote", NULL }, NULL);
	g_auto(GStrv) names = g_strsplit(output ? g_strchomp(output) : "", "\n", -1);
	for (char **name = names; *name; name++)
		print_line("  remote", *name);
}

static int
print_clone(const char *ref, G_GNUC_UNUSED void *data)
{
	g_autofree char *clone =
	    g_strconcat("that pushed to ", ref + strlen("refs/heads/"), NULL);
	print_line("  clone", clone);
	return 0;
}

static void
print_out_of_reach(const ForgetPlan *plan)
{
	puts(
	    "Forgotten. Out of reach are backups, clones, what the model's provider has kept,\n"
	    "and messages that were delivered elsewhere.");
	g_autoptr(Config) config = config_load(plan->repo->root, NULL);
	if (config && mirror_place(config))
		print_line("  mirror", mirror_place(config));
	print_remotes(plan->repo->path);
	git_reference_foreach_glob(
	    plan->repo->git, "refs/heads/decide/*", print_clone, NULL);
}

static bool
search(ForgetPlan *plan, SearchPurpose purpose, GError **err)
{
	G_GNUC_UNUSED g_autoptr(Ticker) ticker = ticker_begin("searching");
	return forget_search(plan, purpose, err);
}

static bool
ask(ForgetPlan *plan, GError **err)
{
	if (!search(plan, SEARCH_TO_LIST, err))
		return false;
	print_plan(plan);
	return cli_go_ahead("nothing was removed", err);
}

/* The daemon is away for just this long. */
static bool
apply(Cli *cli, ForgetPlan *plan, GError **err)
{
	g_autoptr(GTimeZone) zone = cli_zone(cli);
	g_autofree char *date = entry_date(cli->now, zone);
	autoclose int hold = cli_quiesce(cli, err);
	g_autoptr(Lease) lease = hold < 0 ? NULL : forget_lease(cli->root, cli->now, err);
	return lease && forget_catch_up(lease, cli->path, err) &&
	    forget_search(plan, SEARCH_TO_APPLY, err) &&
	    forget_apply(lease, plan, date, err);
}

static bool
forget(Cli *cli, ForgetPlan *plan, bool listed, GError **err)
{
	autoclose int locks =
	    layout_make_dirs(cli->root, err) ? spool_lock_take_turn(cli->root, err) : -1;
	if (locks < 0 || !search(plan, SEARCH_TO_DRAFT, err))
		return false;
	if (!listed)
		print_plan(plan);
	fflush(stdout);

	/*
	 * The daemon has committed until now, so that little is left to commit while it
	 * is away. Search once more, for what came during the long search.
	 */
	Ticker *ticker = ticker_begin("forgetting, once no tool is running");
	bool forgotten = spool_lock_take(locks, SPOOL_LOCK_UPKEEP, err) &&
	    forget_search(plan, SEARCH_TO_APPLY, err) && apply(cli, plan, err) &&
	    forget_finish(plan, err);
	ticker_end(ticker);
	if (forgotten)
		print_out_of_reach(plan);
	return forgotten;
}

bool
cmd_forget(Cli *cli, GError **err)
{
	gboolean history = FALSE, yes = FALSE;
	const GOptionEntry options[] = {
		{ "history", 0, 0, G_OPTION_ARG_NONE, &history,
		    "Rewrite git without it, too", NULL },
		{ "yes", 'y', 0, G_OPTION_ARG_NONE, &yes, "Do not ask", NULL },
		{ 0 },
	};
	if (!cli_open(cli, options, 1, 1, err))
		return false;
	g_autofree char *path = cli_path_in_desk(cli, cli->argv[0], err);
	g_autoptr(ForgetPlan) plan = path && check_forgettable(path, err)
	    ? forget_plan(cli->path, path, history, err)
	    : NULL;
	return plan && (yes || ask(plan, err)) && forget(cli, plan, !yes, err);
}
