/*
 * status.c - `nightdesk status`.
 */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/price_warnings.h"
#include "cli/probe.h"
#include "state/overview.h"
#include "store/store.h"

#define FEW 10

static void
print_heading(const char *title)
{
	printf("\n%s%s%s\n", cli_style(STYLE_BOLD), title, cli_style(STYLE_PLAIN));
}

static void
print_table(const char *title, const json_t *rows, gint64 total)
{
	if (!json_array_size(rows))
		return;
	print_heading(title);
	cli_print_columns(NULL, rows);
	if (total > (gint64)json_array_size(rows))
		printf("and %" G_GINT64_FORMAT " more\n",
		    total - (gint64)json_array_size(rows));
}

/* "in 5m" or "2h ago". */
static char *
from_now(const char *text, Time now)
{
	Time time = now;
	time_parse(text ? text : "", NULL, &time, NULL);
	g_autofree char *span = duration_format(ABS(time - now));
	return time > now ? g_strconcat("in ", span, NULL)
	                  : g_strconcat(span, " ago", NULL);
}

static char *
describe_wait(const json_t *thread, Time now)
{
	g_autoptr(json_t) parts = json_array();
	g_autofree char *until = from_now(field_str(thread, "until"), now);
	if (field_str(thread, "reason"))
		strings_add(parts, field_str(thread, "reason"));
	if (field_str(thread, "key"))
		json_array_append_new(
		    parts, json_sprintf("key %s", field_str(thread, "key")));
	if (field_str(thread, "until"))
		json_array_append_new(parts, json_sprintf("goes on %s", until));
	return strings_join(parts, "; ");
}

static void
print_threads(const json_t *status, Time now)
{
	g_autoptr(json_t) rows = json_array();
	size_t i;
	json_t *item;
	json_array_foreach(json_object_get(status, "threads"), i, item) {
		g_autofree char *since = from_now(field_str(item, "since"), now),
		                *wait = describe_wait(item, now);
		json_array_append_new(rows,
		    json_pack("[s s s s]", field_str(item, "name"),
		        field_str(item, "state"), since, wait));
	}
	gint64 total = 0;
	const char *state;
	json_object_foreach(json_object_get(status, "states"), state, item)
		total += json_integer_value(item);
	print_table("Threads", rows, total);
}

static void
print_jobs(const json_t *status, Time now)
{
	g_autoptr(json_t) rows = json_array();
	size_t i;
	json_t *job;
	json_array_foreach(json_object_get(status, "jobs"), i, job) {
		g_autofree char *since = from_now(field_str(job, "since"), now),
		                *command = text_line(field_str(job, "command"), 60);
		json_array_append_new(rows,
		    json_pack("[s s s s]", field_str(job, "name"),
		        field_str(job, "thread"), since, command));
	}
	print_table(
	    field_bool(status, "running") ? "Jobs" : "Jobs that ended with the daemon",
	    rows, 0);
}

static void
print_lists(const json_t *status, Time now)
{
	g_autoptr(json_t) dead = json_array(), timers = json_array();
	size_t i;
	json_t *item;
	json_array_foreach(json_object_get(status, "dead"), i, item)
		json_array_append_new(dead,
		    json_pack(
		        "[s s?]", field_str(item, "file"), field_str(item, "reason")));
	print_table("Dead", dead,
	    field_int(status, "dead_events") + field_int(status, "dead_messages"));

	json_array_foreach(json_object_get(status, "timers"), i, item) {
		g_autofree char *next = from_now(field_str(item, "next"), now);
		g_autofree char *when = cli_minute(field_str(item, "next"));
		json_array_append_new(
		    timers, json_pack("[s s s]", field_str(item, "name"), when, next));
	}
	print_table("Next timers", timers, 0);
}

static void
print_summary(const Cli *cli, const json_t *status)
{
	const json_t *spend = json_object_get(status, "spend"),
	             *limit = json_object_get(spend, "limit");
	double input = field_num(spend, "input");
	printf("Desk      %s, %s%s\n", cli->path,
	    field_bool(status, "running") ? "running" : "not running",
	    field_bool(status, "paused") ? ", paused" : "");
	printf("Inbox     %.0f being handled or waiting\n", field_num(status, "backlog"));
	printf("Requests  %.0f pending\n", field_num(status, "requests"));
	printf("Outbox    %.0f unread, %.0f not yet delivered\n",
	    field_num(status, "unread"), field_num(status, "undelivered"));
	printf("Today     $%.2f of $%.2f, %.0f of %.0f runs\n"
	       "          %.0f of %.0f tokens, %.0f%% cache hits\n",
	    field_num(spend, "usd"), field_num(limit, "usd"), field_num(spend, "runs"),
	    field_num(limit, "runs"), field_num(spend, "tokens"),
	    field_num(limit, "tokens"),
	    input > 0 ? 100 * field_num(spend, "cached") / input : 0);
	const json_t *warnings = json_object_get(status, "price_warnings");
	for (size_t i = 0; i < json_array_size(warnings); i++)
		printf("Price     %s\n", json_string_value(json_array_get(warnings, i)));
}

static void
print_problems(const json_t *problems)
{
	for (size_t i = 0; i < json_array_size(problems); i++) {
		g_autofree char *line =
		    text_line(json_string_value(json_array_get(problems, i)), 300);
		printf("%s%s%s\n", cli_style(STYLE_ALARM), line, cli_style(STYLE_PLAIN));
	}
}

bool
cmd_status(Cli *cli, GError **err)
{
	gboolean json = FALSE, check = FALSE, all = FALSE;
	const GOptionEntry options[] = {
		{ "check", 0, 0, G_OPTION_ARG_NONE, &check,
		    "For a monitor: print OK, or the problems and exit with 69", NULL },
		{ "all", 0, 0, G_OPTION_ARG_NONE, &all,
		    "List all threads, not the first ten of each state", NULL },
		CLI_JSON_OPTION(&json),
		{ 0 },
	};
	if (!cli_open(cli, options, 0, 0, err))
		return false;
	g_autoptr(GError) deaf = NULL;
	if (check)
		cli_probe_daemon(cli, &deaf);
	g_autoptr(Table) table = store_peek(cli->root, err);
	if (!table)
		return false;
	g_autoptr(Config) config = config_load(cli->root, NULL);
	g_autoptr(json_t) status =
	    overview_read(cli->root, table, config, cli->now, all ? G_MAXSIZE : FEW);
	if (!check)
		json_object_set_new(
		    status, "price_warnings", cli_price_warnings(cli, config));
	json_t *problems = json_object_get(status, "problems");
	if (deaf)
		json_array_insert_new(problems, 0, json_string(deaf->message));
	cli->status = check && json_array_size(problems) ? EX_UNAVAILABLE : 0;

	if (json) {
		cli_print_json(status);
		return true;
	}
	if (!check) {
		print_summary(cli, status);
		print_threads(status, cli->now);
		print_jobs(status, cli->now);
		print_lists(status, cli->now);
		if (json_array_size(problems))
			print_heading("Problems");
	} else if (!cli->status) {
		puts("OK");
	}
	print_problems(problems);
	if (!check && json_array_size(problems) > !field_bool(status, "running"))
		puts("'nightdesk doctor' says what to do.");
	return true;
}
