/*
 * timers.c - nightdesk timers: what fires next, and what became of past slots.
 *
 * It reads the files, so that an edit shows at once, and plans on its own copy of
 * the daemon's rows, so that it says what the daemon would do.
 */
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/text.h"
#include "base/when.h"
#include "cli/commands.h"
#include "cli/listing.h"
#include "cli/names.h"
#include "cli/read.h"
#include "state/pause.h"
#include "state/spend_row.h"
#include "state/timer_row.h"
#include "state/timer_text.h"
#include "timers/describe.h"
#include "timers/timer.h"

#define NEXT_TIMES 3

typedef struct {
	Cli *cli;
	const Table *table;
	Zones *zones;
	Time from;    /* 0 unless it was given */
	size_t times; /* how many of a timer's next are wanted */
} TimersView;

static json_t *
time_json(Time time, GTimeZone *zone)
{
	g_autofree char *text = time_format(time, zone);
	return json_string(text);
}

static json_t *
next_times(const TimersView *view, const Cursor *cursor)
{
	json_t *times = json_array();
	Time slot = view->from ? view->from : MAX(view->cli->now, cursor->done);
	while (!cursor->hold && json_array_size(times) < view->times &&
	    (slot = schedule_next(&cursor->schedule, slot)))
		json_array_append_new(times, time_json(slot, cursor->schedule.zone));
	return times;
}

/* record is NULL for slots that the daemon has not recorded yet. */
static void
add_slots(json_t *list, Slots slots, const json_t *record, GTimeZone *zone)
{
	if (slots.count)
		json_array_append_new(list,
		    json_pack("{so so sI ss ss* ss* sO* ss*}", "due",
		        time_json(slots.first, zone), "last", time_json(slots.last, zone),
		        "count", (json_int_t)slots.count, "outcome",
		        fate_outcome(slots.fate), "reason", fate_reason(slots.fate),
		        "thread", field_str(record, "thread"), "status",
		        json_object_get(record, "status"), "stderr",
		        field_str(record, "stderr")));
}

static json_t *
past_slots(const TimersView *view, const char *name)
{
	g_autoptr(TimerRow) row = timer_row_get(view->table, name, view->zones);
	GTimeZone *zone = row->cursor.schedule.zone;
	g_autoptr(GPtrArray) records = timer_row_records(view->table, name);
	json_t *list = json_array();
	for (guint i = 0; i < records->len; i++) {
		const json_t *record = ((Row *)records->pdata[i])->value;
		add_slots(list, slots_from_json(record), record, zone);
	}
	/* The daemon does not wake for a timer that is off; it records these later. */
	if (row->cursor.hold && row->cursor.hold != FATE_REMOVED) {
		Plan plan = plan_due(&row->cursor, &(Circumstances){ 0 }, view->cli->now);
		add_slots(list, plan.passed, NULL, zone);
	}
	return list;
}

static const char *
state_of(const TimersView *view, const TimerRow *row)
{
	Time next = cursor_next(&row->cursor);
	if (row->cursor.hold)
		return "paused";
	if (timer_row_is_running(view->table, row))
		return "running";
	if (!next)
		return "done";
	return next <= view->cli->now ? "due" : "waiting";
}

/* {today, total}, each {usd, tokens, runs}. */
static json_t *
cost_of(const TimersView *view, const char *name)
{
	g_autofree char *day =
	    time_format_as(view->cli->now, zones_find(view->zones, NULL, NULL), "%F");
	DaySpend spend = spend_row_get(view->table, name, day);
	json_t *today = json_object(), *total = json_object();
	spend_add_to_json(today, spend.used);
	spend_add_to_json(total, spend_sum(spend.used, spend.earlier));
	return json_pack("{so so}", "today", today, "total", total);
}

static json_t *
describe(const TimersView *view, const char *name, GError **err)
{
	Time now = view->cli->now;
	g_autofree char *path = timer_path(name);
	g_autoptr(GBytes) bytes =
	    file_read_beneath(view->cli->root, path, TIMER_MAX_SIZE, err);
	g_autoptr(Timer) timer = bytes
	    ? timer_text_parse(view->table, bytes, path, view->zones,
	          view->from ? view->from : now, err)
	    : NULL;
	if (!timer)
		return NULL;

	g_autoptr(TimerRow) row = timer_row_get(view->table, name, view->zones);
	bool paused = field_bool(timer->fields, "paused") ||
	    pause_is_set(view->table, PAUSE_TIMER, name);
	struct stat status = { 0 };
	fstatat(view->cli->root, path, &status, 0);
	timer_count_from(timer, MIN(status.st_mtime * G_TIME_SPAN_SECOND, now));
	plan_reschedule(
	    &row->cursor, &timer->schedule, status.st_mtime * G_TIME_SPAN_SECOND, now);
	plan_hold(&row->cursor, paused ? FATE_PAUSED : FATE_NONE, now);
	row->cursor.schedule.zone = timer->schedule.zone;
	g_autofree char *words = schedule_describe(&row->cursor.schedule);
	g_autoptr(json_t) whole = timer_text_unseal(view->table, timer->fields);
	const char *text = field_str(whole ?: timer->fields, "text");
	g_autofree char *purpose =
	    text_line(field_str(timer->fields, "description") ?: text, 60);
	return json_pack("{ss sO* ss* ss so ss ss ss so ss ss* ss}", "name", name,
	    "watch", json_object_get(whole ?: timer->fields, "watch"), "when",
	    field_str(timer->fields, "when"), "purpose", purpose, "cost",
	    cost_of(view, name), "state", state_of(view, row), "schedule", words,
	    "timezone", zone_name(timer->schedule.zone), "next",
	    next_times(view, &row->cursor), "by",
	    timer_is_agents(timer->fields) ? "agent" : "owner", "trust",
	    field_str(timer->fields, "trust"), "text", text);
}

static json_t *
describe_trouble(const char *name, const GError *err)
{
	bool gone = error_is_missing(err);
	if (!gone)
		report("%s", err->message);
	g_autofree char *shown = g_utf8_make_valid(name, -1);
	return json_pack("{ss ss s[] ss*}", "name", shown, "state",
	    gone ? "removed" : "error", "next", "error", gone ? NULL : err->message);
}

/* The operand may be a name, its start, or the path that a shell completed. */
static char *
find_name(const TimersView *view, const char *operand, GError **err)
{
	g_autofree char *entry = g_path_get_basename(operand);
	g_autofree char *stem = timer_name(entry, NULL);
	const char *typed = stem ? stem : entry;
	g_autofree char *name = names_find_timer(view->cli, view->table, typed, NULL);
	if (name)
		return g_steal_pointer(&name);
	/* The records of a timer that was removed are kept for a while. */
	return timer_row_has(view->table, typed)
	    ? g_strdup(typed)
	    : names_need_timer(view->cli, view->table, typed, err);
}

static json_t *
describe_one(const TimersView *view, const char *operand, GError **err)
{
	g_autofree char *name = find_name(view, operand, err);
	if (!name)
		return NULL;
	g_autoptr(GError) trouble = NULL;
	json_t *item = describe(view, name, &trouble);

	if (!item && !error_is_missing(trouble))
		view->cli->status = error_status(trouble);
	item = item ? item : describe_trouble(name, trouble);
	json_object_set_new(item, "slots", past_slots(view, name));
	return json_pack("[o]", item);
}

static const char *
text_or_dash(const json_t *text)
{
	return json_is_string(text) ? json_string_value(text) : "-";
}

static char *
schedule_with_zone(const json_t *item)
{
	if (!field_str(item, "schedule"))
		return g_strdup("-");
	return g_strdup_printf(
	    "%s (%s)", field_str(item, "schedule"), field_str(item, "timezone"));
}

static char *
wait_until(const TimersView *view, const char *next)
{
	Time time = 0;
	if (!next || !time_parse(next, NULL, &time, NULL))
		return g_strdup("-");
	return duration_format(time - (view->from ? view->from : view->cli->now));
}

/* In dollars if the model has a price, else in tokens. */
static char *
format_cost(const json_t *item, const char *period)
{
	Spend spend =
	    spend_from_json(json_object_get(json_object_get(item, "cost"), period));
	if (spend.usd > 0)
		return g_strdup_printf(spend.usd < 0.1 ? "$%.4f" : "$%.2f", spend.usd);
	return spend.tokens ? g_strdup_printf("%" G_GINT64_FORMAT " tokens", spend.tokens)
	                    : g_strdup("-");
}

static json_t *
columns_of(const TimersView *view, const json_t *item)
{
	const json_t *next = json_array_get(json_object_get(item, "next"), 0);
	g_autofree char *wait = wait_until(view, json_string_value(next));
	g_autofree char *schedule = schedule_with_zone(item);
	g_autofree char *minute = cli_minute(text_or_dash(next));
	g_autofree char *cost = format_cost(item, "total");
	return json_pack("[sssssss]", field_str(item, "name"), field_str(item, "state"),
	    minute, wait, cost, schedule, text_or_dash(json_object_get(item, "purpose")));
}

/* For a table, only the columns are kept of each. */
static json_t *
describe_all(const TimersView *view, bool table, size_t *total)
{
	g_autoptr(GPtrArray) entries = file_list(view->cli->root, TIMERS_DIR);
	json_t *list = json_array();
	size_t limit = table ? listing_limit() : 0;
	for (guint i = 0; i < entries->len; i++) {
		const char *entry = entries->pdata[i];
		if (file_is_temporary(entry) || (++*total > limit && limit))
			continue;
		g_autoptr(GError) err = NULL;
		g_autofree char *name = timer_name(entry, &err);
		g_autoptr(json_t) item = name ? describe(view, name, &err) : NULL;
		if (!item)
			item = describe_trouble(name ? name : entry, err);
		json_array_append_new(
		    list, table ? columns_of(view, item) : json_incref(item));
	}
	return list;
}

static void
print_all(const json_t *rows)
{
	if (json_array_size(rows))
		cli_print_columns((const char *[]){ "NAME", "STATE", "NEXT", "IN", "COST",
		                      "SCHEDULE", "PURPOSE", NULL },
		    rows);
	else
		puts("No timers. Add one as " TIMERS_DIR
		     "/NAME.md; see nightdesk-timers(5).");
}

static char *
explain_slots(const json_t *record)
{
	GString *why = g_string_new(text_or_dash(json_object_get(record, "reason")));
	if (field_int(record, "count") > 1)
		g_string_append_printf(why, " (%" G_GINT64_FORMAT " slots, to %s)",
		    field_int(record, "count"), field_str(record, "last"));
	if (field_int(record, "status") > 0)
		g_string_append_printf(
		    why, "; status %" G_GINT64_FORMAT, field_int(record, "status"));
	g_autofree char *errors = text_line(field_str(record, "stderr") ?: "", 700);
	if (*errors)
		g_string_append_printf(why, ": %s", errors);
	return g_string_free(why, FALSE);
}

static void
print_slots(const json_t *slots)
{
	g_autoptr(json_t) rows = json_array();
	for (size_t i = 0; i < json_array_size(slots); i++) {
		const json_t *record = json_array_get(slots, i);
		g_autofree char *why = explain_slots(record);
		json_array_append_new(rows,
		    json_pack("[ssss]", field_str(record, "due"),
		        field_str(record, "outcome"),
		        text_or_dash(json_object_get(record, "thread")), why));
	}
	cli_print_columns(
	    (const char *[]){ "DUE", "OUTCOME", "THREAD", "WHY", NULL }, rows);
}

static void
print_one(const json_t *item)
{
	g_autofree char *name = text_line(field_str(item, "name"), 255);
	g_autofree char *schedule = schedule_with_zone(item);
	g_autofree char *next = strings_join(json_object_get(item, "next"), ", ");
	g_autofree char *text =
	    text_line(text_or_dash(json_object_get(item, "text")), 200);
	printf("name      %s\nstate     %s\nschedule  %s\nnext      %s\ntext      %s\n",
	    name, field_str(item, "state"), schedule, *next ? next : "-", text);
	g_autofree char *total = format_cost(item, "total"),
	                *today = format_cost(item, "today");
	gint64 runs =
	    field_int(json_object_get(json_object_get(item, "cost"), "total"), "runs");
	if (runs)
		printf("cost      %s in %" G_GINT64_FORMAT " run%s; today %s\n", total,
		    runs, runs > 1 ? "s" : "", today);
	if (json_array_size(json_object_get(item, "slots"))) {
		putchar('\n');
		print_slots(json_object_get(item, "slots"));
	}
}

/* Without a daemon, one does all that is due. Its log is shown only if it fails. */
static bool
run_daemon_once(const Cli *cli, GError **err)
{
	g_autofree char *program = file_beside_program("nightdeskd"), *log = NULL;
	const char *argv[] = { program, "run", "--once", "-d", cli->path, NULL };
	int status = 0;
	if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_STDOUT_TO_DEV_NULL, NULL,
	        NULL, NULL, &log, &status, err))
		return false;
	int code = WIFEXITED(status) ? WEXITSTATUS(status) : EX_SOFTWARE;
	if (code == 0 || code == EX_TEMPFAIL) /* another was quicker */
		return true;
	fputs(log, stderr);
	return fail(err, code, "the timer fires when the desk can run");
}

static bool
run_now(const TimersView *view, const char *operand, GError **err)
{
	g_autofree char *name = find_name(view, operand, err);
	g_autoptr(json_t) item = name ? describe(view, name, err) : NULL;
	if (!item)
		return false;
	if (pause_is_set(view->table, PAUSE_DESK, NULL) ||
	    pause_is_set(view->table, PAUSE_TIMER, name))
		return fail(err, EX_TEMPFAIL,
		    "the timer or the desk is paused; see 'nightdesk resume'");
	if (!cli_order(view->cli,
	        json_pack("{ss ss}", "command", "run-timer", "timer", name), err))
		return false;
	bool attended = store_is_attended(view->cli->root);
	if (!attended) {
		g_autoptr(GPtrArray) earlier = read_list(view->cli);
		if (!run_daemon_once(view->cli, err))
			return false;
		if (read_print_new(view->cli, earlier))
			return true;
	}
	g_autofree char *quoted = cli_quote(name);
	printf("%s %s%s. 'nightdesk timers %s' shows what came of it.\n",
	    attended ? "Firing" : "Fired", quoted,
	    json_object_get(item, "watch") ? ", if what it watches has changed"
	        : field_str(item, "when")  ? ", if its when: succeeds"
	                                   : "",
	    quoted);
	return true;
}

bool
cmd_timers(Cli *cli, GError **err)
{
	gboolean json = FALSE;
	g_autofree char *from = NULL, *run = NULL;
	const GOptionEntry options[] = {
		{ "from", 0, 0, G_OPTION_ARG_STRING, &from, "Show what fires after TIME",
		    "TIME" },
		{ "run", 0, 0, G_OPTION_ARG_STRING, &run, "Fire this timer now", "NAME" },
		CLI_JSON_OPTION(&json),
		{ 0 },
	};
	if (!cli_open(cli, options, 0, 1, err))
		return false;
	g_autoptr(GTimeZone) home = cli_zone(cli);
	g_autoptr(Zones) zones = zones_new(home);
	g_autoptr(Table) table = store_peek(cli->root, err);
	TimersView view = { cli, table, zones, 0, json || cli->argc ? NEXT_TIMES : 1 };
	if (!table || (from && !when_parse(from, home, cli->now, &view.from, NULL, err)))
		return false;
	if (run && (cli->argc || from || json))
		return fail(
		    err, EX_USAGE, "--run takes a timer's name, and nothing else");
	if (run)
		return run_now(&view, run, err);

	size_t total = 0;
	g_autoptr(json_t) list = cli->argc ? describe_one(&view, cli->argv[0], err)
	                                   : describe_all(&view, !json, &total);
	if (!list)
		return false;
	if (json)
		cli_print_json(list);
	else if (cli->argc)
		print_one(json_array_get(list, 0));
	else
		print_all(list);
	listing_end(json_array_size(list), total);
	return true;
}
