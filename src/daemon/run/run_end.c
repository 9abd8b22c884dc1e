/*
 * run_end.c - the ways in which a run stops.
 */
#include "agent/closing.h"
#include "base/layout.h"
#include "base/text.h"
#include "base/when.h"
#include "daemon/approvals/requests.h"
#include "daemon/events/dead_letter.h"
#include "daemon/events/events.h"
#include "daemon/history/history.h"
#include "daemon/outbox/send.h"
#include "daemon/run/run.h"
#include "daemon/run/run_message.h"
#include "daemon/run/subtasks.h"

/* A stall that is over sooner than this is not worth forwarding urgent events for. */
#define BRIEF (30 * G_TIME_SPAN_SECOND)

void
run_stall(Run *run, State state, const char *reason, Hold hold, Time not_before)
{
	Desk *desk = run->desk;
	if (hold.kind ? hold.kind != HOLD_LOGIN : not_before > desk_now(desk) + BRIEF)
		events_forward_all(run->desk, run->thread->name,
		    state == STATE_RETRY_SCHEDULED ? "the model cannot be reached"
		                                   : "a limit was reached");
	run_enter(run, state, reason);

	g_autoptr(ThreadRow) row = thread_row_load(desk->table, run->thread->name);
	thread_row_set(row, state, desk_now(desk), reason);
	thread_row_set_hold(row, hold);
	row->not_before = not_before;
	row->interrupted = json_array_size(run->thread->run.events) > 0;
	scheduler_place(desk, row);
	scheduler_release_worker(run);
}

/*
 * The run's commit has no words of the model's or the owner's: they may be private, and
 * git does not forget.
 */
static void
commit(const Run *run, State state)
{
	const Thread *thread = run->thread;
	const Progress *progress = &thread->run;
	/* The model chose the names of files, so a private thread's commit has none. */
	g_autoptr(json_t) did = thread_did(thread);
	g_autoptr(json_t) public = json_array();
	for (size_t i = 0; i < json_array_size(did) && json_array_size(public) < 4; i++)
		if (!thread->session.private ||
		    !strchr(json_string_value(json_array_get(did, i)), '/'))
			json_array_append(public, json_array_get(did, i));

	g_autofree char *list = strings_join(public, ", "),
	                *title = text_line(thread->name, 40);
	const char *how = state != STATE_COMPLETED ? state_name(state)
	    : progress->sent                       ? "spoke"
	                                           : "silent";
	g_autofree char *subject = g_strdup_printf(
	    "Run %s: %s%s%s%s", title, how, *list ? " (" : "", list, *list ? ")" : "");
	g_autofree char *tokens =
	    g_strdup_printf("%" G_GINT64_FORMAT, progress->spent.tokens);
	g_autofree char *cost = g_strdup_printf("%.6f", progress->spent.usd);
	g_autoptr(json_t) trailers = json_pack("{ss sO sO sO ss ss}", "Thread",
	    thread->name, "Event", progress->events, "Tool", progress->tools, "Approval",
	    progress->approvals, "Tokens", tokens, "Cost", cost);
	g_autofree char *owner = g_strconcat("thread/", thread->name, NULL);
	history_commit(
	    run->desk, owner, &(Commit){ .subject = subject, .trailers = trailers });
	if (!desk_is_finishing(run->desk) || run->desk->idle)
		report_or_drop("run thread=%s state=%s events=%zu steps=%" G_GINT64_FORMAT
		               " tokens=%s usd=%s",
		    title, state_name(state), json_array_size(progress->events),
		    progress->steps, tokens, cost);
}

static bool
row_waits(const ThreadRow *row)
{
	return json_array_size(row->waits) > 0;
}

static void
end(Run *run, ThreadRow *row, State state, const char *reason, bool broken)
{
	Desk *desk = run->desk;
	Thread *thread = run->thread;
	Time now = desk_now(desk);
	if (state != STATE_CANCELLED || json_array_size(thread->run.events))
		commit(run, state);
	if (thread->run.steps && !thread->settings->review)
		desk_count(
		    desk, thread->session.tainted ? "runs_tainted" : "runs_clean", 1);
	/* The clean review reads what the owner said in a tainted run too. */
	if (thread->run.steps && thread->session.tainted &&
	    json_array_size(thread->session.message.texts))
		desk_count(desk, "runs_addressed", 1);
	subtasks_run_ended(desk, thread, state, reason);
	run_record(run, "end",
	    json_pack("{ss sI sO so*}", "state", state_name(state), "time",
	        (json_int_t)now, "events", thread->run.events, "broken",
	        broken ? json_true() : NULL));
	run_enter(run, state, reason);

	/* A failed or stopped run keeps the wait that an earlier run began. */
	bool keeps =
	    state == STATE_CANCELLED ? run->spares : state == STATE_FAILED && !broken;
	g_autofree char *awaited = keeps ? subtasks_awaited(desk, thread) : NULL;
	if (keeps && (awaited || row_waits(row))) {
		state = STATE_WAITING_EVENT;
		reason = awaited;
		run_enter(run, state, reason);
	}
	thread_row_set(row, state, now, reason);
	thread_row_set_hold(row, NO_HOLD);
	row->failures = row->suspected = row->crashes = row->interrupted = row->granted =
	    0;
	if (state_is_final(state)) {
		json_array_clear(row->waits);
		thread_row_set_text(&row->timer, NULL);
	}
	bool more = scheduler_requeue(desk, row);
	scheduler_place(desk, row);
	scheduler_release_worker(run);
	if (!more && state_is_final(state))
		desk_thread_ended(desk, thread->name, state);
}

/* reason is why they go to dead/; with none they are done. */
static void
release_events(Run *run, const char *reason)
{
	const json_t *uids = run->thread->run.events;
	for (size_t i = 0; i < json_array_size(uids); i++) {
		g_autoptr(json_t) event_row = events_get(run->desk, run->thread->name,
		    json_string_value(json_array_get(uids, i)));
		Event event = event_from_json(event_row);
		/* The request that carried the debt is gone, so the event takes it over.
		 */
		event.debt = event.outcome ? run->thread->run.debt : event.debt;
		if (event_row && reason)
			dead_put(run->desk, &event, reason);
		else if (event_row)
			events_finish(run->desk, &event);
	}
}

/* The state in which a finished run leaves its thread. It may set *reason. */
static State
resting_state(const Desk *desk, const Thread *thread, const ThreadRow *row, char **reason)
{
	g_autoptr(json_t) requests = thread_requests(thread);
	if (json_array_size(requests)) {
		g_autofree char *list = strings_join(requests, ", ");
		*reason = g_strconcat("request ", list, NULL);
		return STATE_WAITING_APPROVAL;
	}
	*reason = subtasks_awaited(desk, thread);
	return *reason || row_waits(row) ? STATE_WAITING_EVENT : STATE_COMPLETED;
}

/* The owner must not be left to wonder whether a message was heard. */
static void
explain_silence(const Run *run, const ThreadRow *row)
{
	const Thread *thread = run->thread;
	const Progress *progress = &thread->run;
	if (!progress->steps || progress->spoke || progress->silenced ||
	    json_array_size(thread->unanswered))
		return;
	if (progress->ending && progress->addressed && row_waits(row)) {
		Wait wait = waits_get(row->waits, json_array_size(row->waits) - 1);
		g_autofree char *time = when_format(wait.until, run->desk->config->zone);
		messages_notice(run->desk, thread->name, NULL,
		    "The agent waits%s%s%s, and will answer then.",
		    wait.key ? " for an event" : "",
		    !wait.until    ? ""
		        : wait.key ? ", at most until "
		                   : " until ",
		    wait.until ? time : "");
	} else if (!progress->ending && progress->debt >= DEBT_REMINDER) {
		messages_notice(run->desk, thread->name, NULL,
		    "The model gave no answer to %s, though it was asked twice.",
		    progress->answering ? "your message" : "a timer that was due");
	}
}

void
run_finish(Run *run)
{
	Desk *desk = run->desk;
	Thread *thread = run->thread;
	g_autoptr(ThreadRow) row = thread_row_load(desk->table, thread->name);
	const char *closing = closing_text_owed(thread);
	if (closing)
		run_send_message(desk, thread, &(Message){ .text = closing });
	else
		explain_silence(run, row);
	release_events(run, NULL);
	if (thread->run.steps)
		messages_all_clear(desk, "dead");

	g_autofree char *reason = NULL;
	State state = resting_state(desk, thread, row, &reason);
	end(run, row, state, reason, false);
}

void
run_fail(Run *run, const char *reason, bool broken)
{
	Desk *desk = run->desk;
	Thread *thread = run->thread;
	/* A session that fails in compaction is unusable: it was told to stop working. */
	broken |= thread->session.compacting > 0;
	events_forward_all(run->desk, run->thread->name, "its run failed");
	release_events(run, reason);
	requests_withdraw_thread(desk, thread->name);
	desk_count(desk, "failures", 1);

	/* One notice serves for many failed events, unless the owner waits for a reply.
	 */
	messages_notice(desk, thread->name, thread->run.answering ? NULL : "dead",
	    "An event could not be handled: %s\nIt is kept in " INBOX_DIR
	    "/dead/; 'nightdesk retry --all' takes it up again.",
	    reason);
	g_autoptr(ThreadRow) row = thread_row_load(desk->table, thread->name);
	if (broken && row_waits(row))
		messages_notice(desk, thread->name, NULL,
		    "This thread starts afresh, and no longer waits for what it waited for.");
	end(run, row, STATE_FAILED, reason, broken);
}

void
run_end_cancelled(Run *run)
{
	Desk *desk = run->desk;
	Thread *thread = run->thread;
	requests_withdraw_thread(desk, thread->name);
	g_autoptr(GPtrArray) rows = events_of(desk, thread->name, 0);
	for (guint i = 0; i < rows->len; i++) {
		Event event = event_from_json(((const Row *)rows->pdata[i])->value);
		if (!run->spares || strings_have(thread->run.events, event.uid))
			events_finish(desk, &event);
	}
	if (json_array_size(thread->session.turns)) {
		run_close_calls(run);
		run_record(run, "input",
		    json_pack("{ss}", "text",
		        "[nightdesk] The owner cancelled the work above, and its requests. Do not go on with it."));
	}
	g_autoptr(ThreadRow) row = thread_row_load(desk->table, thread->name);
	end(run, row, STATE_CANCELLED, "by the owner", false);
}
