/*
 * run_model.c - ask the model, if the limits allow, and deal with each kind of answer.
 */
#include "agent/compact.h"
#include "agent/runaway.h"
#include "base/text.h"
#include "daemon/approvals/requests.h"
#include "daemon/run/briefing.h"
#include "daemon/run/budget.h"
#include "daemon/run/prompts.h"
#include "daemon/run/run.h"
#include "daemon/run/subtasks.h"
#include "daemon/tools/folders.h"

#define FIRST_RETRY (500 * G_TIME_SPAN_MILLISECOND)
#define RAREST_RETRY (15 * G_TIME_SPAN_MINUTE)

/* So many useless replies, or compactions that do not help, in a row fail a run. */
#define MOST_BAD_REPLIES 3
#define MOST_FAILED_COMPACTIONS 6

static void
tell(Run *run, const char *text)
{
	run_record(run, "input", json_pack("{ss}", "text", text));
}

static void
compact(Run *run, bool overflow)
{
	Thread *thread = run->thread;
	size_t budget = compact_budget(
	    thread, models_first(run->desk, thread->settings)->window, overflow);
	bool skip = thread->session.compacting || thread->run.failed_compactions;
	g_autofree char *past =
	    overflow && !skip ? compact_recap(thread->session.turns, 0, budget) : NULL;
	run_record(run, "compact",
	    json_pack("{sI sb sb}", "budget", (json_int_t)budget, "overflow", overflow,
	        "skip", skip));
	if (skip)
		return;
	g_autofree char *request = compact_request(past);
	tell(run, request);
}

void
run_restart(Run *run)
{
	Thread *thread = run->thread;
	g_autofree char *handover = compact_handover(thread);
	run_open_session(run, thread->session.tainted, thread->settings, true);
	g_autofree char *folder = folders_describe(run->desk, thread);
	run_record(run, "input",
	    json_pack("{ss+ ss}", "context", folder, COMPACT_HEADING, "text", handover));
}

static void
add_usage(json_t *record, const Usage *usage, double cost)
{
	json_object_set_new(record, "usage",
	    json_pack("{sI sI sI}", "input", (json_int_t)usage->input, "cached",
	        (json_int_t)usage->cache_read, "output", (json_int_t)usage->output));
	if (cost > 0)
		json_object_set_new(record, "cost", json_real(cost));
}

static void
retry_later(Run *run, const char *error, GTimeSpan retry_after)
{
	Desk *desk = run->desk;
	g_autoptr(ThreadRow) row = thread_row_load(desk->table, run->thread->name);
	if (++row->failures > budget_limits(desk, run->thread->settings).retries) {
		g_autofree char *reason =
		    g_strdup_printf("the model stayed down: %s", error);
		run_fail(run, reason, false);
		return;
	}
	thread_row_save(desk->store, row);
	GTimeSpan pause = MAX(backoff((int)row->failures, FIRST_RETRY, RAREST_RETRY),
	    MIN(retry_after, G_TIME_SPAN_DAY));
	run_stall(run, STATE_RETRY_SCHEDULED, error, NO_HOLD, desk_now(desk) + pause);
}

static bool
has_media(const json_t *turns)
{
	for (size_t i = 0; i < json_array_size(turns); i++)
		if (json_object_get(json_array_get(turns, i), "media"))
			return true;
	return false;
}

/* What to leave out of the turns, since the API may have choked on it. */
static const char *
part_to_drop(const Run *run, ModelStatus status)
{
	if (status != MODEL_BAD_MEDIA && status != MODEL_REJECTED &&
	    status != MODEL_BAD_REASONING)
		return NULL;
	return status != MODEL_BAD_REASONING && has_media(run->thread->session.turns)
	    ? "media"
	    : "raw";
}

static void
on_failure(Run *run, const ModelResult *result, double cost)
{
	Thread *thread = run->thread;
	ModelStatus status = result->status;
	g_autofree char *error = secrets_quote(run->desk->secrets, result->error, 600);
	bool bad_reply = status != MODEL_UNAVAILABLE && status != MODEL_LOCKED_OUT &&
	    status != MODEL_TOO_LONG;
	json_t *record = json_pack("{ss sb ss*}", "text", error, "stumble", bad_reply,
	    "drop", part_to_drop(run, status));
	add_usage(record, &result->usage, cost);
	run_record(run, "error", record);

	bool hopeless = status == MODEL_REFUSED ||
	    thread->run.bad_replies >= MOST_BAD_REPLIES ||
	    thread->run.failed_compactions >= MOST_FAILED_COMPACTIONS;
	if (status == MODEL_UNAVAILABLE) {
		retry_later(run, error, result->retry_after);
	} else if (status == MODEL_LOCKED_OUT) {
		run_stall(run, STATE_RETRY_SCHEDULED, error,
		    (Hold){ .kind = HOLD_LOCKOUT },
		    desk_now(run->desk) + result->retry_after);
	} else if ((thread->session.compacting && status != MODEL_REFUSED) ||
	    (status == MODEL_TOO_LONG && !hopeless)) {
		compact(run, true);
	} else if (hopeless) {
		run_fail(run, error, true);
	} else if (status == MODEL_CUT_OFF || status == MODEL_MALFORMED) {
		g_autofree char *text = g_strdup_printf(
		    "[nightdesk] Your reply was of no use, and nothing in it was run: %s. Try again%s.",
		    error, status == MODEL_CUT_OFF ? ", in smaller pieces" : "");
		tell(run, text);
	}
}

static void
on_answer(const ModelResult *result, double cost, void *data)
{
	Run *run = data;
	run->query = NULL;
	if (result->status == MODEL_OK) {
		/* The step number is part of each call's key, so it must never repeat
		 * within a thread. */
		json_t *reply = json_incref(result->reply);
		Time step =
		    MAX(desk_now(run->desk), field_int(run->thread->reply, "step") + 1);
		json_object_set_new(reply, "step", json_integer(step));
		add_usage(reply, &result->usage, cost);
		secrets_redact_json(run->desk->secrets, reply);
		run_record(run, "reply", reply);
		run_recover(run);
	} else {
		on_failure(run, result, cost);
	}
	run_advance(run);
}

/* What to ask the owner about a limit of this thread or run, and its hold. */
static char *
own_question(const Run *run, Hold *hold)
{
	const Thread *thread = run->thread;
	Limits limits = budget_limits(run->desk, thread->settings);
	g_autofree char *title = text_line(thread->name, 80),
	                *whose = g_strdup_printf("The thread %s", title);
	g_autofree char *runaway = runaway_step(&thread->run,
	    wall_clock_awake(run->desk->clock) - run->started_awake, &limits);
	char *question = runaway
	    ? g_strdup_printf("%s was stopped, as %s. Let it go on?", whose, runaway)
	    : budget_question(whose, subtasks_spent(run->desk, thread), limits.thread);
	*hold =
	    question ? (Hold){ runaway ? HOLD_RUN : HOLD_THREAD, thread->name } : NO_HOLD;
	return question;
}

static bool
is_held(Run *run)
{
	Desk *desk = run->desk;
	const Thread *thread = run->thread;
	Hold hold, before = { run->was_held, thread->name };
	g_autofree char *question = own_question(run, &hold);
	run->was_held = HOLD_NONE;
	if ((before.kind == HOLD_RUN || before.kind == HOLD_THREAD) &&
	    before.kind != hold.kind)
		requests_withdraw_limit(desk, before);

	if (question) {
		g_free(requests_ask_limit(desk, thread->name, hold, question));
		run_stall(run, STATE_WAITING_APPROVAL, question, hold, 0);
	} else if ((hold = budget_timer_hold(desk, thread->settings, !thread->run.steps))
	               .kind) {
		run_stall(run, STATE_WAITING_APPROVAL, "its daily budget is spent", hold,
		    budget_next_day(desk));
	} else if (!budget_day_allows(desk, false)) {
		run_stall(run, STATE_QUEUED, "today's budget is spent", NO_HOLD, 0);
	}
	return !run->has_worker;
}

void
run_ask(Run *run)
{
	Desk *desk = run->desk;
	Thread *thread = run->thread;
	if (is_held(run))
		return;
	if (compact_is_due(thread, models_first(desk, thread->settings)->window))
		compact(run, false);
	if (thread_next(thread) != NEXT_ASK)
		return;
	if (!prompts_find(desk, thread->session.prompt))
		run_renew_prompt(run, thread->session.tainted, thread->settings);
	briefing_on_resume(run);
	Prompt *prompt = prompts_find(desk, thread->session.prompt)->prompt;
	run->query = models_ask(desk, thread->name, thread->settings, prompt,
	    thread->session.turns, on_answer, run);
}
