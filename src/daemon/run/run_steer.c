/*
 * run_steer.c - the owner's message changes the course of a run under way.
 *
 * The message is an event in hand like any other, so a crash cannot lose it. One
 * transaction skips the step's remaining calls and makes the message an input.
 */
#include "daemon/events/events.h"
#include "daemon/run/run.h"
#include "daemon/tools/exec.h"

static bool
has_started(const Call *call)
{
	return call->ran || exec_has_intent(call);
}

/* After `new` the owner's message is for the next session, which waits for this run. */
static bool
can_be_steered(const Thread *thread)
{
	return json_array_size(thread->run.events) && !thread->session.compacting &&
	    !thread->session.dismissed;
}

void
run_hear(Run *run, const Event *event)
{
	if (!event_is_owners_message(event))
		return;
	run->addressed = true;
	/* A call that still waits for its reviewer, its preview or a lock is dropped. */
	if (!run->call || run->stop || run->in_advance || has_started(run->call) ||
	    !can_be_steered(run->thread))
		return;
	call_abandon(g_steal_pointer(&run->call));
	run_advance(run);
}

/* Whether a crash left the next call under way, so that its outcome must be settled. */
static bool
next_call_has_started(Run *run)
{
	const json_t *wanted = thread_next_call(run->thread);
	Call *call = wanted ? run_make_call(run, wanted) : NULL;
	bool started = call && has_started(call);
	g_clear_pointer(&call, call_abandon);
	return started;
}

/*
 * The owner's messages among rows, with the outcomes of this step's requests, which are
 * its calls' results. Empty if there is no message.
 */
static GArray *
steering_events(const Thread *thread, const GPtrArray *rows)
{
	GArray *events = g_array_new(FALSE, FALSE, sizeof(Event));
	bool found = false;
	for (guint i = 0; i < rows->len; i++) {
		Event event = event_from_json(((const Row *)rows->pdata[i])->value);
		bool message = event_is_owners_message(&event);
		bool result = event.outcome &&
		    thread_unanswered(thread, field_str(event.outcome, "call"));
		if (!(message || result) || strings_have(thread->run.events, event.uid))
			continue;
		g_array_append_val(events, event);
		found |= message;
	}
	return found ? events : g_array_set_size(events, 0);
}

static void
skip_calls(Run *run)
{
	for (const json_t *call; (call = thread_next_call(run->thread));)
		run_record(run, "result",
		    json_pack("{ss ss ss sb sb}", "id", field_str(call, "id"), "tool",
		        field_str(call, "name"), "text",
		        "Not run: skipped, because the owner has just written. Call it again only if it is still wanted.",
		        "error", true, "skipped", true));
}

bool
run_steer(Run *run)
{
	Next next = thread_next(run->thread);
	if (!run->addressed || (next != NEXT_CALL && next != NEXT_ASK) ||
	    !can_be_steered(run->thread) || next_call_has_started(run))
		return false;
	run->addressed = false;
	g_autoptr(GPtrArray) rows = events_of(run->desk, run->thread->name, 0);
	g_autoptr(GArray) events = steering_events(run->thread, rows);
	if (!events->len)
		return false;
	skip_calls(run);
	run_take_steering(run, events);
	return true;
}
