#include "agent/records.h"

#include <string.h>

#include "agent/carry_over.h"
#include "agent/closing.h"
#include "agent/compact.h"
#include "agent/indirect_call.h"
#include "agent/runaway.h"
#include "base/layout.h"
#include "base/text.h"

#define ATTEMPT_BUDGET 4000
#define MOST_KNOWN_MESSAGES 20

void
session_init(Session *session)
{
	*session = (Session){ .turns = json_array(),
		.owner_words = json_array(),
		.seen = json_object(),
		.briefed = json_object(),
		.messages = json_array(),
		.urls = json_array(),
		.links = json_object(),
		.context = g_string_new(NULL) };
	owner_message_init(&session->message);
}

void
session_clear(Session *session)
{
	g_free(session->prompt);
	g_free(session->tools);
	g_free(session->folder);
	g_free(session->instructions);
	g_free(session->recap);
	json_decref(session->turns);
	json_decref(session->owner_words);
	json_decref(session->seen);
	json_decref(session->briefed);
	json_decref(session->messages);
	json_decref(session->urls);
	json_decref(session->links);
	owner_message_clear(&session->message);
	g_string_free(session->context, TRUE);
}

void
progress_init(Progress *run)
{
	*run = (Progress){ .events = json_array(),
		.sends = json_array(),
		.tools = json_array(),
		.changed = json_array(),
		.approvals = json_array(),
		.calls = json_object(),
		.recent = json_array() };
}

void
progress_clear(Progress *run)
{
	json_t *lists[] = { run->events, run->sends, run->tools, run->changed,
		run->approvals, run->calls, run->recent };
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		json_decref(lists[i]);
	g_free(run->tripped);
	g_free(run->bare_text);
}

static void
count_anew(Progress *run)
{
	run->steps = 0;
	json_object_clear(run->calls);
	json_array_clear(run->recent);
	g_clear_pointer(&run->tripped, g_free);
}

static void
take_str(char **own, const json_t *record, const char *key)
{
	if (!field_str(record, key))
		return;
	g_free(*own);
	*own = g_strdup(field_str(record, key));
}

static void
replace(json_t **own, json_t *value)
{
	json_decref(*own);
	*own = json_incref(value);
}

static void
take_settings(Thread *thread, const json_t *record)
{
	ThreadSettings settings =
	    thread_settings_from_json(json_object_get(record, "settings"));
	thread_settings_free(thread->settings);
	thread->settings = thread_settings_copy(&settings);
}

static void
add_turn(Thread *thread, json_t *turn)
{
	size_t bytes = json_string_length(json_object_get(turn, "text"));
	json_array_append(thread->session.turns, turn);
	thread->session.bytes += bytes;
	thread->session.unsent += bytes;
	thread->wants_model = true;
}

static void
clear_turns(Thread *thread)
{
	Session *session = &thread->session;
	json_array_clear(session->turns);
	session->tokens = 0;
	session->bytes = session->unsent = 0;
	thread->run.first_turn = thread->run.task_turn = 0;
}

/*
 * Reasoning is bound to all that came before it, so none may be replayed after an edit.
 */
static void
strip_turns(Thread *thread, bool media)
{
	json_t *turns = thread->session.turns;
	for (size_t i = 0; i < json_array_size(turns); i++) {
		json_t *turn = json_copy(json_array_get(turns, i));
		json_object_del(turn, "raw");
		if (media && json_object_del(turn, "media") == 0)
			json_object_set_new(turn, "text",
			    json_sprintf(
			        "%s\n[The attachment was left out: the model's API rejected it.]",
			        field_str(turn, "text")));
		json_array_set_new(turns, i, turn);
	}
}

static void
pay(Thread *thread, const json_t *record)
{
	const json_t *usage = json_object_get(record, "usage");
	Spend amount = { field_num(record, "cost"),
		field_count(usage, "input") + field_count(usage, "output"), 0 };
	thread->spent = spend_sum(thread->spent, amount);
	thread->run.spent = spend_sum(thread->run.spent, amount);
}

static void
owe(Progress *run, Debt debt)
{
	run->debt = MAX(run->debt, debt);
	run->answering = run->debt == DEBT_REPLY;
}

static void
note_events(Thread *thread, const json_t *record)
{
	Progress *run = &thread->run;
	if (!json_array_size(run->events))
		run->first_turn = run->task_turn = json_array_size(thread->session.turns);
	const json_t *events = json_object_get(record, "events");
	for (size_t i = 0; i < json_array_size(events); i++) {
		const json_t *event = json_array_get(events, i);
		json_array_append(run->events, json_object_get(event, "uid"));
		run->addressed |= field_bool(event, "message");
		owe(run,
		    field_bool(event, "message") ? DEBT_REPLY : debt_from_json(event));
		thread->self_wakes =
		    field_is(event, "source", "wait") ? thread->self_wakes + 1 : 0;
	}
	if (json_object_get(record, "settings"))
		take_settings(thread, record);
}

/* Labels are only ever added to a session, by what it reads. */
static void
note_labels(Session *session, const json_t *record)
{
	session->tainted |= field_bool(record, "tainted");
	session->private |= field_bool(record, "private");
	session->read_personal |= field_bool(record, "personal");
	session->personal |=
	    session->read_personal || field_bool(record, "shown_personal");
	strings_add_all(session->urls, json_object_get(record, "urls"));

	const json_t *links = json_object_get(record, "links");
	for (size_t i = 0; i < json_array_size(links); i++)
		json_object_set(session->links,
		    json_string_value(json_array_get(links, i)), json_true());
	const char *path;
	G_GNUC_UNUSED json_t *digest;
	json_object_foreach(json_object_get(record, "seen"), path, digest)
		session->private |= g_str_has_prefix(path, MEMORY_DIR "/private/");
}

/* What a call did, whether it ran within a step or upon an approval. */
static void
note_effects(Thread *thread, const json_t *record)
{
	if (field_bool(record, "ran") && field_str(record, "tool"))
		strings_add(thread->run.tools, field_str(record, "tool"));
	const json_t *changed = json_object_get(record, "changed");
	strings_add_all(thread->run.changed, changed);
	json_object_update(thread->session.seen, json_object_get(record, "seen"));
	note_labels(&thread->session, record);
	observed_add(&thread->observed, record);
	pay(thread, record);
}

static bool
apply_state(Thread *thread, json_t *record)
{
	thread->state = state_from_name(field_str(record, "to"));
	return thread->state != STATE_NEW;
}

static bool
apply_prompt(Thread *thread, json_t *record)
{
	take_str(&thread->session.prompt, record, "prompt");
	take_str(&thread->session.tools, record, "tools");
	take_str(&thread->session.instructions, record, "instructions");
	strip_turns(thread, false);
	return thread->session.prompt != NULL;
}

/* It sets all that is not the session's, so that no earlier record matters. */
static void
restore_past(Thread *thread, const json_t *past)
{
	g_autoptr(json_t) reply =
	    json_pack("{sI}", "step", (json_int_t)field_int(past, "step"));
	thread->state = STATE_RUNNING;
	thread->active = field_int(past, "active");
	thread->self_wakes = field_int(past, "self_wakes");
	thread->spent = spend_from_json(past);
	thread->wants_model = false;
	replace(&thread->reply, reply);
	take_settings(thread, past);
	json_object_clear(thread->deferred);
	json_object_update(thread->deferred, json_object_get(past, "requests"));
	json_object_clear(thread->attempts);
	json_object_update(thread->attempts, json_object_get(past, "attempts"));
	replace(&thread->waited, json_object_get(past, "waited"));
	thread->forgot_waits = thread->waited != NULL;
	progress_clear(&thread->run);
	progress_init(&thread->run);
}

/* A compacted session goes on with its labels and with what the owner said. */
static bool
apply_session(Thread *thread, json_t *record)
{
	Session *session = &thread->session;
	if (!session->prompt && json_object_get(record, "carried"))
		carry_over_restore(thread, json_object_get(record, "carried"));
	if (json_object_get(record, "past"))
		restore_past(thread, json_object_get(record, "past"));
	clear_turns(thread);
	json_array_clear(thread->unanswered);
	g_clear_pointer(&thread->parked, json_decref);
	if (field_bool(record, "compacted")) {
		g_string_truncate(session->context, 0);
		json_object_clear(session->briefed);
		json_array_clear(session->messages);
		g_clear_pointer(&session->recap, g_free);
		session->compacting = 0;
		thread->run.ending = false;
	} else {
		session_clear(session);
		session_init(session);
		take_str(&session->folder, record, "folder");
		observed_reset(&thread->observed, true);
	}
	return apply_prompt(thread, record);
}

/* A timer's text is the owner's too, but no message. A reply to a request is one. */
static void
note_owner_message(Thread *thread, const json_t *input)
{
	const json_t *events = json_object_get(input, "events");
	bool message = !json_array_size(events);
	for (size_t i = 0; i < json_array_size(events); i++)
		message |= field_bool(json_array_get(events, i), "message");
	if (json_array_size(events) && !json_array_size(thread->run.events))
		owner_message_end(&thread->session.message);
	if (message)
		owner_message_apply(&thread->session.message, input);
}

static void
note_message(Session *session, json_t *id)
{
	json_array_append(session->messages, id);
	if (json_array_size(session->messages) > MOST_KNOWN_MESSAGES)
		json_array_remove(session->messages, 0);
}

static void
note_briefing(Session *session, json_t *briefed)
{
	const json_t *messages = json_object_get(briefed, "messages");
	json_object_update(session->briefed, briefed);
	for (size_t i = 0; i < json_array_size(messages); i++)
		note_message(session, json_array_get(messages, i));
}

static bool
apply_input(Thread *thread, json_t *record)
{
	Session *session = &thread->session;
	const char *context = field_str(record, "context"),
	           *text = field_str(record, "text");
	if (!text || !session->prompt || json_array_size(thread->unanswered))
		return false;

	note_briefing(session, json_object_get(record, "briefed"));
	note_owner_message(thread, record);
	note_events(thread, record);
	take_str(&session->instructions, record, "instructions");
	note_labels(session, record);
	observed_add_lines(&thread->observed, record);
	thread->forgot_waits &= !field_bool(record, "recalled");
	json_t *words = json_object_get(record, "owner");
	json_array_extend(session->owner_words, words);
	if (json_array_size(words))
		count_anew(&thread->run);
	if (json_object_get(record, "events"))
		thread->run.spoke = thread->run.silenced = thread->run.ending = false;
	if (field_bool(record, "steers")) {
		thread->run.nudged = false;
		g_clear_pointer(&thread->run.bare_text, g_free);
	}
	if (field_bool(record, "nudge") && !thread->run.nudged) {
		thread->run.nudged = true;
		thread->run.bare_text = g_strdup(thread_closing_text(thread));
	}

	g_autofree char *whole = g_strconcat(context ? context : "", text, NULL);
	g_autoptr(json_t) turn = json_pack("{ss ss sI sO*}", "type", "input", "text",
	    whole, "context_size", (json_int_t)strlen(context ?: ""), "media",
	    json_object_get(record, "media"));
	g_string_append(session->context, context ? context : "");
	add_turn(thread, turn);
	return true;
}

static bool
apply_reply(Thread *thread, json_t *record)
{
	json_t *calls = json_object_get(record, "calls");
	for (size_t i = 0; i < json_array_size(calls); i++)
		if (!field_str(json_array_get(calls, i), "id") ||
		    !field_str(json_array_get(calls, i), "name"))
			return false;
	if (!json_array_size(thread->session.turns) ||
	    json_array_size(thread->unanswered))
		return false;

	const json_t *usage = json_object_get(record, "usage");
	add_turn(thread, record);
	pay(thread, record);
	replace(&thread->reply, record);
	for (size_t i = 0; i < json_array_size(calls); i++)
		json_array_append_new(
		    thread->unanswered, indirect_call_resolve(json_array_get(calls, i)));
	g_clear_pointer(&thread->parked, json_decref);
	thread->wants_model = field_bool(record, "more");
	thread->session.tokens =
	    field_count(usage, "input") + field_count(usage, "output");
	thread->session.unsent = 0;
	thread->run.steps++;
	thread->run.bad_replies = 0;
	thread->run.step_failed = false;
	if (thread->session.compacting)
		thread->session.compacting++;
	else
		thread->run.failed_compactions = 0;
	return true;
}

static bool
apply_deferral(Thread *thread, json_t *record)
{
	const json_t *call = thread_unanswered(thread, field_str(record, "id"));
	const char *request = field_str(record, "request");
	if (!call || !request)
		return false;
	runaway_count(&thread->run, call);
	strings_add(thread->run.approvals, request);
	json_object_set_new(thread->deferred, field_str(call, "id"),
	    debt_add_to_json(json_pack("{ss}", "request", request), thread->run.debt));
	return true;
}

static bool
apply_decision(Thread *thread, json_t *record)
{
	const char *id = field_str(record, "call");
	json_object_del(
	    thread->session.briefed, "now"); /* an outcome has no time in it */
	note_events(thread, record);
	note_effects(thread, record);
	if (field_str(record, "request"))
		strings_add(thread->run.approvals, field_str(record, "request"));
	/* Older transcripts say "answering" for the debt of a reply. */
	const json_t *entry = id ? json_object_get(thread->deferred, id) : NULL;
	if (!field_bool(record, "quiet"))
		owe(&thread->run,
		    field_bool(entry, "answering") ? DEBT_REPLY : debt_from_json(entry));
	if (id)
		json_object_del(thread->deferred, id);
	return true;
}

static bool
apply_result(Thread *thread, json_t *record)
{
	const json_t *call = thread_unanswered(thread, field_str(record, "id"));
	if (!call || !field_str(record, "text"))
		return false;
	Progress *run = &thread->run;
	closing_note_result(run, call, !field_bool(record, "error"));
	take_str(&run->tripped, record, "limit");
	runaway_count(run, call);
	note_effects(thread, record);

	json_array_extend(thread->session.owner_words, json_object_get(record, "owner"));
	owner_message_apply(&thread->session.message, record);
	add_turn(thread, record);

	size_t at = 0;
	while (json_array_get(thread->unanswered, at) != call)
		at++;
	json_array_remove(thread->unanswered, at);
	return true;
}

static bool
apply_message(Thread *thread, json_t *record)
{
	note_message(&thread->session, json_object_get(record, "id"));
	thread->run.sent |=
	    field_is(record, "kind", "reply") || field_is(record, "kind", "update");
	return true;
}

static bool
apply_error(Thread *thread, json_t *record)
{
	pay(thread, record);
	thread->run.bad_replies += field_bool(record, "stumble");
	if (field_str(record, "drop"))
		strip_turns(thread, field_is(record, "drop", "media"));
	return true;
}

static bool
apply_compact(Thread *thread, json_t *record)
{
	Session *session = &thread->session;
	size_t budget = MAX(field_int(record, "budget"), 100);
	g_autofree char *recap = session->recap
	    ? text_clip(session->recap, budget, NULL)
	    : compact_recap(session->turns, thread->run.task_turn, budget);
	g_free(session->recap);
	session->recap = g_steal_pointer(&recap);
	session->compacting = field_bool(record, "skip") ? G_MAXINT / 2 : 1;
	thread->run.failed_compactions++;
	if (field_bool(record, "overflow"))
		clear_turns(thread);
	return true;
}

static bool
apply_grant(Thread *thread, json_t *record)
{
	if (field_is(record, "limit", "thread"))
		thread->spent = (Spend){ 0 };
	else
		count_anew(&thread->run);
	return true;
}

static bool
apply_resume(Thread *thread, json_t *record)
{
	note_events(thread, record);
	thread->run.task_turn = MIN(thread->run.task_turn, thread->parked_turn);
	g_clear_pointer(&thread->parked, json_decref);
	thread->session.broken = false;
	thread->wants_model = true;
	return true;
}

/* {text, tainted, private, personal}: an earlier recap, if any, and more text. */
static json_t *
extend_recap(const json_t *earlier, const char *text, const Session *session)
{
	json_t *recap = json_pack("{ss+ sb}", "text", field_str(earlier, "text") ?: "",
	    text, "tainted", session->tainted || field_bool(earlier, "tainted"));
	field_set_flag(
	    recap, "private", session->private || field_bool(earlier, "private"));
	field_set_flag(
	    recap, "personal", session->personal || field_bool(earlier, "personal"));
	return recap;
}

/* The session may be gone when the events come back, and nothing must be done twice. */
static void
note_attempt(Thread *thread)
{
	const Progress *run = &thread->run;
	const Session *session = &thread->session;
	if (!json_array_size(run->tools) && !json_array_size(thread->unanswered))
		return;
	bool asked =
	    field_is(json_array_get(session->turns, run->first_turn), "type", "input");
	g_autofree char *recap = session->recap
	    ? text_clip(session->recap, ATTEMPT_BUDGET, NULL)
	    : compact_recap(session->turns, run->first_turn + asked, ATTEMPT_BUDGET);
	for (size_t i = 0; i < json_array_size(run->events); i++) {
		const char *uid = json_string_value(json_array_get(run->events, i));
		json_object_set_new(thread->attempts, uid,
		    extend_recap(json_object_get(thread->attempts, uid), recap, session));
	}
}

/* The session may be gone when a wait ends, and the thread must know what it was for. */
static void
note_waiting(Thread *thread, State state)
{
	const Session *session = &thread->session;
	if (state == STATE_COMPLETED || state == STATE_CANCELLED) {
		replace(&thread->waited, NULL);
		thread->forgot_waits = false;
	} else if (strings_have(thread->run.tools, "wait")) {
		g_autofree char *run =
		    compact_recap(session->turns, thread->run.task_turn, ATTEMPT_BUDGET);
		g_autoptr(json_t) waited = extend_recap(thread->waited, run, session);
		g_autofree char *text =
		    text_clip(field_str(waited, "text"), 2 * ATTEMPT_BUDGET, NULL);
		field_set_str(waited, "text", text);
		replace(&thread->waited, waited);
	}
}

static bool
apply_new(Thread *thread, G_GNUC_UNUSED json_t *record)
{
	thread->session.dismissed = true;
	return true;
}

static bool
apply_end(Thread *thread, json_t *record)
{
	Progress *run = &thread->run;
	State state = state_from_name(field_str(record, "state"));
	thread->active = field_int(record, "time");
	if (run->sent || state_is_final(state))
		observed_reset(&thread->observed, run->sent);
	thread->session.broken |= field_bool(record, "broken");
	note_waiting(thread, state);
	if (state == STATE_FAILED)
		note_attempt(thread);
	else
		for (size_t i = 0; i < json_array_size(run->events); i++)
			json_object_del(thread->attempts,
			    json_string_value(json_array_get(run->events, i)));
	bool resumable = state == STATE_FAILED && !thread->session.compacting;
	replace(&thread->parked, resumable ? run->events : NULL);
	thread->parked_turn = run->task_turn;
	if (state == STATE_FAILED || state == STATE_CANCELLED)
		json_object_clear(thread->deferred);
	thread->wants_model = false;
	thread->session.compacting = 0;
	g_clear_pointer(&thread->session.recap, g_free);
	progress_clear(run);
	progress_init(run);
	return true;
}

static const struct {
	const char *type;
	bool (*apply)(Thread *thread, json_t *record);
} kinds[] = {
	{ "state", apply_state },
	{ "session", apply_session },
	{ "prompt", apply_prompt },
	{ "input", apply_input },
	{ "reply", apply_reply },
	{ "result", apply_result },
	{ "deferral", apply_deferral },
	{ "decision", apply_decision },
	{ "error", apply_error },
	{ "compact", apply_compact },
	{ "grant", apply_grant },
	{ "resume", apply_resume },
	{ "message", apply_message },
	{ "new", apply_new },
	{ "end", apply_end },
};

bool
thread_apply(Thread *thread, json_t *record)
{
	const char *type = field_str(record, "type");
	for (size_t i = 0; type && i < G_N_ELEMENTS(kinds); i++)
		if (g_str_equal(kinds[i].type, type))
			return kinds[i].apply(thread, record);
	return type != NULL;
}
