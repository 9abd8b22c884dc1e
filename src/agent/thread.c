#include "agent/thread.h"

#include <string.h>

#include "agent/closing.h"
#include "agent/records.h"
#include "base/text.h"

/* How many replies the model has to save to memory and sum up. */
#define COMPACTION_STEPS 4

Thread *
thread_new(const char *name)
{
	Thread *thread = g_new0(Thread, 1);
	thread->name = g_strdup(name);
	thread->settings = thread_settings_copy(NULL);
	thread->unanswered = json_array();
	thread->deferred = json_object();
	thread->attempts = json_object();
	session_init(&thread->session);
	progress_init(&thread->run);
	observed_init(&thread->observed);
	return thread;
}

void
thread_free(Thread *thread)
{
	session_clear(&thread->session);
	progress_clear(&thread->run);
	observed_clear(&thread->observed);
	thread_settings_free(thread->settings);
	json_decref(thread->reply);
	json_decref(thread->unanswered);
	json_decref(thread->deferred);
	json_decref(thread->parked);
	json_decref(thread->attempts);
	json_decref(thread->waited);
	g_free(thread->name);
	g_free(thread);
}

json_t *
thread_past(const Thread *thread)
{
	if (!thread->session.prompt || json_array_size(thread->run.events))
		return NULL;
	json_t *past = json_pack("{sI sI sI so* so so}", "active",
	    (json_int_t)thread->active, "self_wakes", (json_int_t)thread->self_wakes,
	    "step", (json_int_t)field_int(thread->reply, "step"), "settings",
	    thread_settings_to_json(thread->settings), "requests",
	    json_copy(thread->deferred), "attempts", json_copy(thread->attempts));
	spend_add_to_json(past, thread->spent);
	json_object_set(past, "waited", thread->waited);
	return past;
}

const json_t *
thread_next_call(const Thread *thread)
{
	for (size_t i = 0; i < json_array_size(thread->unanswered); i++) {
		const json_t *call = json_array_get(thread->unanswered, i);
		if (!json_object_get(thread->deferred, field_str(call, "id")))
			return call;
	}
	return NULL;
}

json_t *
thread_requests(const Thread *thread)
{
	json_t *ids = json_array(), *entry;
	const char *call;
	json_object_foreach(thread->deferred, call, entry)
		if (field_str(entry, "request"))
			strings_add(ids, field_str(entry, "request"));
	return ids;
}

const json_t *
thread_unanswered(const Thread *thread, const char *id)
{
	for (size_t i = 0; i < json_array_size(thread->unanswered); i++)
		if (field_is(json_array_get(thread->unanswered, i), "id", id))
			return json_array_get(thread->unanswered, i);
	return NULL;
}

Next
thread_next(const Thread *thread)
{
	const Progress *run = &thread->run;
	if (thread_next_call(thread))
		return NEXT_CALL;
	if (json_array_size(thread->unanswered))
		return NEXT_END;
	if (thread->session.compacting)
		return thread->wants_model &&
		        thread->session.compacting <= COMPACTION_STEPS
		    ? NEXT_ASK
		    : NEXT_RESTART;
	if (run->ending)
		return NEXT_END;
	if (thread->wants_model)
		return NEXT_ASK;
	return closing_nudge(thread) ? NEXT_NUDGE : NEXT_END;
}

const char *
thread_closing_text(const Thread *thread)
{
	const char *text = field_str(thread->reply, "text");
	return thread->run.steps && !text_is_blank(text) ? text : NULL;
}

json_t *
thread_did(const Thread *thread)
{
	json_t *did = json_array();
	for (size_t i = 0; i < json_array_size(thread->run.tools); i++) {
		const char *tool =
		    json_string_value(json_array_get(thread->run.tools, i));
		if (!g_str_equal(tool, "send") && !g_str_equal(tool, "silent"))
			strings_add(did, tool);
	}
	json_array_extend(did, thread->run.changed);
	return did;
}

const json_t *
thread_owner_words(const Thread *thread)
{
	return thread->session.owner_words;
}

json_t *
thread_results_of(const Thread *thread, const char *tool)
{
	json_t *texts = json_array();
	for (size_t i = 0; i < json_array_size(thread->session.turns); i++) {
		const json_t *turn = json_array_get(thread->session.turns, i);
		if (field_is(turn, "tool", tool) && field_bool(turn, "ran") &&
		    !field_bool(turn, "error"))
			json_array_append(texts, json_object_get(turn, "text"));
	}
	return texts;
}

const char *
thread_seen(const Thread *thread, const char *path)
{
	return field_str(thread->session.seen, path);
}
