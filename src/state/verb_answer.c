#include "state/verb_answer.h"

#include "approvals/pending.h"
#include "base/file.h"
#include "base/text.h"
#include "base/transcript.h"
#include "state/job_row.h"
#include "state/overview.h"
#include "state/spend_row.h"
#include "state/subtask_row.h"
#include "state/thread_row.h"

#define FEW 5
#define MOST_REQUESTS 20
#define DAYS 30

static size_t
count_background(const Table *table, const char *thread)
{
	g_autoptr(json_t) jobs = job_rows(table, thread),
	                  subtasks = subtask_rows(table, thread);
	return json_array_size(jobs) + json_array_size(subtasks);
}

StopTarget
stop_target(const Table *table, const char *thread)
{
	g_autoptr(ThreadRow) row = thread_row_load(table, thread);
	if (!state_is_final(row->state) && row->state != STATE_WAITING_EVENT)
		return STOP_TARGET_RUN;
	return count_background(table, thread) ? STOP_TARGET_BACKGROUND
	                                       : STOP_TARGET_NONE;
}

static void
answer_stop(GString *out, const VerbScope *scope)
{
	g_autoptr(ThreadRow) row = thread_row_load(scope->table, scope->thread);
	StopTarget target = stop_target(scope->table, scope->thread);
	size_t background = count_background(scope->table, scope->thread);
	if (!target) {
		g_string_append(out, "Nothing is running here.");
		return;
	}
	g_string_append_printf(out, "Stopped%s. The conversation is kept.",
	    target == STOP_TARGET_BACKGROUND ? " its jobs and sub-tasks"
	        : row->state == STATE_WAITING_APPROVAL
	        ? ", and its requests are withdrawn"
	        : "");
	if (target == STOP_TARGET_RUN && background)
		g_string_append_printf(out,
		    "\nJobs and sub-tasks that go on: %zu. Another /stop ends those.",
		    background);
}

static void
answer_new(GString *out, G_GNUC_UNUSED const VerbScope *scope)
{
	g_string_append(
	    out, "Your next message starts a fresh conversation. Memory is kept.");
}

static char *
brief_time(const VerbScope *scope, const char *text)
{
	Time time = scope->now;
	time_parse(text ?: "", NULL, &time, NULL);
	return time_format_as(time, scope->config->zone,
	    ABS(time - scope->now) < 6 * G_TIME_SPAN_DAY ? "%a %R" : "%F %R");
}

static void
append_thread(GString *out, const VerbScope *scope, const json_t *thread)
{
	const char *until = field_str(thread, "until");
	g_autofree char *name = text_line(field_str(thread, "name"), 60);
	g_autofree char *state =
	    g_strdelimit(g_strdup(field_str(thread, "state")), "_", ' ');
	g_autofree char *when = brief_time(scope, until ?: field_str(thread, "since"));
	g_autofree char *reason = text_line(field_str(thread, "reason") ?: "", 120);
	g_string_append_printf(out, "%s: %s, %s %s%s%s\n", name, state,
	    until ? "until" : "since", when, *reason ? "; " : "", reason);
}

static void
answer_status(GString *out, const VerbScope *scope)
{
	g_autoptr(json_t) overview =
	    overview_read(scope->root, scope->table, scope->config, scope->now, FEW);
	size_t i;
	json_t *item;
	gint64 unlisted = 0;
	const char *state;
	json_object_foreach(json_object_get(overview, "states"), state, item)
		unlisted += json_integer_value(item);
	if (!unlisted)
		g_string_append(out, "Nothing is running or waiting.\n");
	json_array_foreach(json_object_get(overview, "threads"), i, item) {
		append_thread(out, scope, item);
		unlisted--;
	}
	if (unlisted > 0)
		g_string_append_printf(out, "And %d more threads.\n", (int)unlisted);
	if (field_int(overview, "requests"))
		g_string_append_printf(out,
		    "Requests that wait for you: %d. See /pending.\n",
		    (int)field_int(overview, "requests"));
	json_array_foreach(json_object_get(overview, "timers"), i, item) {
		g_autofree char *when = brief_time(scope, field_str(item, "next"));
		g_string_append_printf(out, "%s%s: %s\n", i ? "" : "\nComing up:\n", when,
		    field_str(item, "name"));
	}
	json_array_foreach(json_object_get(overview, "problems"), i, item)
		g_string_append_printf(
		    out, "%s%s\n", i ? "" : "\nProblems:\n", json_string_value(item));
}

/* Since the thread's last fresh session, as far as the end of its transcript shows. */
static Spend
conversation_spend(const VerbScope *scope, bool *whole)
{
	g_autoptr(json_t) records =
	    transcript_tail(scope->root, scope->thread, 4 * MIB, whole, NULL);
	Spend spend = { 0 };
	for (size_t i = json_array_size(records); i-- > 0;) {
		const json_t *record = json_array_get(records, i);
		const json_t *usage = json_object_get(record, "usage");
		if (field_is(record, "type", "session") &&
		    !field_bool(record, "compacted")) {
			*whole = true;
			break;
		}
		spend.usd += field_num(record, "cost");
		spend.tokens += field_int(usage, "input") + field_int(usage, "output");
	}
	return spend;
}

static void
answer_cost(GString *out, const VerbScope *scope)
{
	g_autoptr(json_t) overview =
	    overview_read(scope->root, scope->table, scope->config, scope->now, 0);
	const json_t *today = json_object_get(overview, "spend");
	bool whole = true;
	Spend talk = conversation_spend(scope, &whole);
	double month = 0;
	g_autoptr(json_t) days =
	    spend_row_days(scope->table, scope->config->zone, scope->now, DAYS);
	for (size_t i = 0; i < json_array_size(days); i++)
		month += field_num(json_array_get(days, i), "usd");
	g_string_append_printf(out,
	    "This conversation: %s$%.4f, %.0f tokens\n"
	    "Today: $%.2f of $%.2f, %.0f tokens, %.0f runs\n"
	    "The last %d days: $%.2f",
	    whole ? "" : "over ", talk.usd, (double)talk.tokens, field_num(today, "usd"),
	    field_num(json_object_get(today, "limit"), "usd"), field_num(today, "tokens"),
	    field_num(today, "runs"), DAYS, month);
}

static void
answer_pending(GString *out, const VerbScope *scope)
{
	g_autoptr(json_t) list = pending_list(
	    scope->root, scope->table, scope->now, scope->config->zone, MOST_REQUESTS);
	size_t count = pending_count(scope->root, scope->table, scope->now);
	if (!count)
		g_string_append(out, "No request waits.");
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *request = json_array_get(list, i);
		g_autofree char *summary = text_line(field_str(request, "summary"), 120);
		g_string_append_printf(
		    out, "%s: %s\n", field_str(request, "id"), summary);
	}
	if (count > MOST_REQUESTS)
		g_string_append_printf(out, "And %zu more.", count - MOST_REQUESTS);
}

static void
answer_help(GString *out, G_GNUC_UNUSED const VerbScope *scope)
{
	g_string_append(
	    out, "Write to talk with the agent. The desk itself answers these:\n");
	for (Verb verb = VERB_NONE + 1; verb < VERB_COUNT; verb++)
		g_string_append_printf(
		    out, "/%s: %s\n", verb_name(verb), verb_summary(verb));
}

char *
verb_answer(Verb verb, const VerbScope *scope)
{
	static void (*const answers[VERB_COUNT])(GString *, const VerbScope *) = {
		[VERB_STOP] = answer_stop,
		[VERB_NEW] = answer_new,
		[VERB_STATUS] = answer_status,
		[VERB_COST] = answer_cost,
		[VERB_PENDING] = answer_pending,
		[VERB_HELP] = answer_help,
	};
	g_autoptr(GString) out = g_string_new(NULL);
	answers[verb](out, scope);
	return g_strchomp(text_plain(out->str));
}
