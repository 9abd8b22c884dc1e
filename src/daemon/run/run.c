#include "daemon/run/run.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "agent/closing.h"
#include "agent/compact.h"
#include "agent/runaway.h"
#include "base/file.h"
#include "base/id.h"
#include "base/layout.h"
#include "base/text.h"
#include "daemon/events/events.h"
#include "daemon/outbox/send.h"
#include "daemon/run/budget.h"
#include "daemon/run/subtasks.h"
#include "daemon/tools/calls.h"
#include "state/replay.h"

static void
set_aside(Run *run, const char *name, const GError *err)
{
	Desk *desk = run->desk;
	g_autofree char *id = id_new(desk_now(desk));
	g_autofree char *aside = g_strdup_printf("%s.%s.damaged", run->path, id);
	store_move(desk->store, run->path, aside);
	store_checkpoint(desk->store);
	messages_notice(desk, name, NULL,
	    "%s: %s\nIt was set aside as %s, and the thread starts afresh.", run->path,
	    err->message, aside);
}

static bool
read_transcript(Run *run, GError **err)
{
	int root = run->desk->root;
	if (faccessat(root, run->path, W_OK, AT_EACCESS) < 0)
		return errno == ENOENT || fail_errno(err, "open %s", run->path);
	g_autoptr(Transcript) transcript = transcript_open(root, run->path, err);
	if (!transcript ||
	    !replay_transcript(transcript, transcript_size(transcript), run->thread, err))
		return false;
	run->size = transcript_size(transcript);
	return true;
}

Run *
run_load(Desk *desk, const char *name, GError **err)
{
	Run *run = g_new(Run, 1);
	*run = (Run){
		.desk = desk, .thread = thread_new(name), .path = layout_transcript(name)
	};
	g_autoptr(GError) problem = NULL;
	if (read_transcript(run, &problem))
		return run;
	if (error_status(problem) != EX_DATAERR) {
		g_propagate_error(err, g_steal_pointer(&problem));
		run_free(run);
		return NULL;
	}
	set_aside(run, name, problem);
	thread_free(run->thread);
	run->thread = thread_new(name);
	return run;
}

void
run_free(Run *run)
{
	if (run->call)
		call_abandon(run->call);
	thread_free(run->thread);
	g_free(run->path);
	g_free(run);
}

void
run_record(Run *run, const char *type, json_t *fields)
{
	g_autofree char *at = time_format(desk_now(run->desk), NULL);
	g_autoptr(json_t) record = json_pack("{ss ss}", "type", type, "at", at);
	if (fields)
		json_object_update_new(record, fields);
	secrets_redact_json(run->desk->secrets, json_object_get(record, "text"));
	if (!thread_apply(run->thread, record))
		g_error("thread %s: a record of type %s does not fit", run->thread->name,
		    type);
	g_autofree char *line = json_to_text(record);
	run->size = store_append(run->desk->store, run->path, run->size, line);
}

void
run_enter(Run *run, State state, const char *reason)
{
	/* The scheduler queues a thread without opening its transcript, so record that
	 * now. */
	State from = run->thread->state;
	if (state != STATE_QUEUED && !state_allows(from, state)) {
		run_enter(
		    run, STATE_QUEUED, from == STATE_RUNNING ? "the daemon died" : NULL);
		from = STATE_QUEUED;
	}
	g_assert(state_allows(from, state));
	run_record(run, "state",
	    json_pack("{ss ss ss*}", "from", state_name(from), "to", state_name(state),
	        "reason", reason));
}

void
run_note_message(Desk *desk, const Message *message)
{
	Run *run = scheduler_find(desk, message->thread);
	if (!run || !run->has_worker)
		return;
	json_t *fields = json_pack("{ss ss ss sO*}", "id", message->id, "kind",
	    message_kind_name(message->kind), "text", message->text, "saw", message->saw);
	field_set_flag(fields, "markdown", message->markdown);
	field_set_array(fields, "files", message->files);
	run_record(run, "message", fields);
}

void
run_take_more(Desk *desk, const char *thread)
{
	scheduler_find(desk, thread)->took_events = false;
}

void
run_recover(Run *run)
{
	if (!run->has_failures)
		return;
	g_autoptr(ThreadRow) row = thread_row_load(run->desk->table, run->thread->name);
	row->failures = row->suspected = row->crashes = 0;
	thread_row_save(run->desk->store, row);
	run->has_failures = false;
}

static void
refuse_call(Run *run, const json_t *call, const char *text, const char *limit)
{
	run_record(run, "result",
	    json_pack("{ss ss ss sb ss*}", "id", field_str(call, "id"), "tool",
	        field_str(call, "name"), "text", text, "error", true, "limit", limit));
}

void
run_close_calls(Run *run)
{
	Thread *thread = run->thread;
	for (const json_t *call; (call = json_array_get(thread->unanswered, 0));) {
		const char *request = field_str(
		    json_object_get(thread->deferred, field_str(call, "id")), "request");
		if (!request) {
			refuse_call(run, call,
			    "The run was stopped before this call had a result.", NULL);
			continue;
		}
		g_autofree char *text = g_strdup_printf(
		    "Not done yet: it waits for the owner, as request %s. You will hear the outcome; do not call it again.",
		    request);
		run_record(run, "result",
		    json_pack("{ss ss ss}", "id", field_str(call, "id"), "tool",
		        field_str(call, "name"), "text", text));
	}
}

/* Whether an event that the owner is waiting for, or that is urgent, waits behind the
 * run. */
static bool
holds_up_owner(const Run *run)
{
	g_autoptr(GPtrArray) rows = events_of(run->desk, run->thread->name, 0);
	for (guint i = 0; i < rows->len; i++) {
		Event event = event_from_json(((const Row *)rows->pdata[i])->value);
		if ((event.message || event.debt || event.priority == PRIORITY_HIGH) &&
		    !strings_have(run->thread->run.events, event.uid))
			return true;
	}
	return false;
}

static void
record_result(Run *run, const Call *call, const Outcome *outcome)
{
	g_autofree char *text = g_utf8_make_valid(
	    text_is_blank(outcome->text) ? "(no output)" : outcome->text, -1);
	json_t *fields = json_pack("{ss ss ss sO* sO* sO*}", "id", call->id, "tool",
	    call->tool, "text", text, "seen", outcome->seen, "changed", outcome->changed,
	    "quoted", outcome->quoted);
	field_set_flag(fields, "error", outcome->error);
	field_set_flag(fields, "ran", outcome->ran);
	field_set_flag(fields, "unknown", outcome->unknown);
	field_set_flag(fields, "tainted", outcome->external);
	field_set_flag(fields, "private", outcome->private);
	field_set_flag(fields, "personal", outcome->personal);
	field_set_flag(fields, "swapped", outcome->swapped);
	field_set_flag(fields, "passed", outcome->passed);
	field_set_array(fields, "media", outcome->media);
	field_set_array(fields, "saw", outcome->saw);
	field_set_array(fields, "urls", outcome->urls);
	field_set_array(fields, "links", outcome->links);
	if (outcome->cost > 0)
		json_object_set_new(fields, "cost", json_real(outcome->cost));
	run_record(run, "result", fields);
}

static void
on_call_done(const Call *call, const Outcome *outcome, void *data)
{
	Run *run = data;
	run->call = NULL;
	if (outcome->held && run->stop != STOP_CANCEL && !holds_up_owner(run)) {
		run_stall(run, STATE_WAITING_APPROVAL, outcome->text,
		    (Hold){ .kind = HOLD_LOGIN }, 0);
		return;
	}
	if (outcome->request)
		run_record(run, "deferral",
		    json_pack("{ss ss ss}", "id", call->id, "tool", call->tool, "request",
		        outcome->request));
	else
		record_result(run, call, outcome);
	if (run->thread->session.compacting && !thread_next_call(run->thread))
		run_close_calls(run);
	run_recover(run);
	run_advance(run);
}

Call *
run_make_call(Run *run, const json_t *wanted)
{
	const Thread *thread = run->thread;
	g_autofree char *owner = g_strconcat("thread/", thread->name, NULL);
	const char *why = field_str(thread->reply, "text");
	Call fields = {
		.desk = run->desk,
		.thread = thread->name,
		.folder = thread->session.folder,
		.id = (char *)field_str(wanted, "id"),
		.tool = (char *)field_str(wanted, "name"),
		.args = json_object_get(wanted, "args"),
		.why = text_is_blank(why) ? NULL : (char *)why,
		.owner = owner,
		.tainted = thread->session.tainted,
		.private = thread->session.private,
		.personal = thread->session.personal,
		.settings = thread->settings,
		.debt = thread->run.debt,
		.context = thread,
		.done = on_call_done,
		.data = run,
	};
	return call_new(&fields, field_int(thread->reply, "step"));
}

static void
start_call(Run *run, const json_t *wanted)
{
	Thread *thread = run->thread;
	Limits limits = budget_limits(run->desk, thread->settings);
	g_autofree char *limit = runaway_call(&thread->run, wanted, &limits);
	if (limit) {
		g_autofree char *text =
		    g_strdup_printf("Not run. This run was stopped, as %s.", limit);
		refuse_call(run, wanted, text, limit);
		return;
	}
	if (thread->session.compacting && !compact_allows(field_str(wanted, "name"))) {
		refuse_call(run, wanted, "Not run. First reply with your summary.", NULL);
		return;
	}

	run->call = run_make_call(run, wanted);
	calls_submit(run->call);
}

static void
take_step(Run *run)
{
	Thread *thread = run->thread;
	Next next = thread_next(thread);
	bool mid_step = json_array_size(thread->run.events) &&
	    (next == NEXT_CALL || thread->session.compacting);
	if (run->stop == STOP_CANCEL)
		run_end_cancelled(run);
	else if (run->stop == STOP_SUSPEND)
		run_stall(run, STATE_QUEUED,
		    desk_is_leaving(run->desk) ? "the daemon stopped" : "paused", NO_HOLD,
		    0);
	else if (!run->took_events && !mid_step)
		run_take_events(run);
	else if (run_steer(run))
		return;
	else if (next == NEXT_CALL)
		start_call(run, thread_next_call(thread));
	else if (next == NEXT_ASK)
		run_ask(run);
	else if (next == NEXT_RESTART)
		run_restart(run);
	else if (next == NEXT_NUDGE)
		run_record(run, "input",
		    json_pack("{ss sb}", "text", closing_nudge(thread), "nudge", true));
	else
		run_finish(run);
}

void
run_advance(Run *run)
{
	/* A call that finishes synchronously re-enters here; the loop below goes on for
	 * it. */
	if (run->in_advance)
		return;
	run->in_advance = true;
	while (run->has_worker && !run->call && !run->query)
		take_step(run);
	run->in_advance = false;
}

void
run_start(Run *run, ThreadRow *row)
{
	run->started = desk_now(run->desk);
	run->started_awake = wall_clock_awake(run->desk->clock);
	run->woke_from = run->thread->state;
	run->has_failures = row->failures || row->suspected;
	run->took_events = false;
	run->addressed = json_array_size(run->thread->run.events) > 0;
	run->stop = STOP_NONE;
	run_enter(run, STATE_RUNNING, NULL);
	if (row->granted)
		run_record(run, "grant",
		    json_pack("{ss}", "limit",
		        row->hold.kind == HOLD_THREAD ? "thread" : "run"));

	if (row->granted && row->hold.kind == HOLD_THREAD)
		subtasks_grant(run->desk, run->thread);
	run->was_held = row->hold.kind;
	thread_row_set_hold(row, NO_HOLD);
	row->granted = row->interrupted = false;
	thread_row_set(row, STATE_RUNNING, desk_now(run->desk), NULL);
	thread_row_save(run->desk->store, row);
	run_advance(run);
}

void
run_suspend(Run *run)
{
	run->stop = MAX(run->stop, STOP_SUSPEND);
	g_clear_pointer(&run->query, models_cancel);
	run_advance(run);
}

/* Reopens a call that a crash left without a result: it may have had its effect. */
static void
take_up_call(Run *run)
{
	const json_t *open = thread_next_call(run->thread);
	if (!open || !json_array_size(run->thread->run.events))
		return;
	g_autoptr(ThreadRow) row = thread_row_load(run->desk->table, run->thread->name);
	thread_row_set(row, STATE_RUNNING, desk_now(run->desk), NULL);
	thread_row_save(run->desk->store, row);
	scheduler_acquire_worker(run);
	run->call = run_make_call(run, open);
}

static void
cancel(Run *run, bool spares)
{
	bool again = run->has_worker && run->stop == STOP_CANCEL;
	run->spares = spares && (!again || run->spares);
	run->stop = STOP_CANCEL;
	if (!run->has_worker)
		take_up_call(run);
	g_clear_pointer(&run->query, models_cancel);
	if (!run->call)
		run_end_cancelled(run);
	else if (!again)
		calls_cancel(run->call);
}

void
run_cancel(Run *run)
{
	cancel(run, false);
}

void
run_stop(Run *run)
{
	/* Drop the messages now: more may come while a tool is being stopped. */
	g_autoptr(GPtrArray) rows = events_of(run->desk, run->thread->name, 0);
	for (guint i = 0; i < rows->len; i++) {
		Event event = event_from_json(((const Row *)rows->pdata[i])->value);
		if ((event.message || event.outcome) &&
		    !strings_have(run->thread->run.events, event.uid))
			events_finish(run->desk, &event);
	}
	cancel(run, true);
}
