#include "agent/carry_over.h"

#include <stddef.h>
#include <string.h>

/* How much of each growing list is kept, so that a record's size does not grow. */
#define LATEST_BYTES ((size_t)16 * 1024)

typedef enum {
	MEMBER_BOOL,
	MEMBER_INT, /* or an enum */
	MEMBER_INT64,
	MEMBER_TEXT,
	MEMBER_JSON,
	MEMBER_GROWING, /* an array or object of strings, oldest first */
	MEMBER_SPEND,
	MEMBER_RESET, /* a new session starts without it, or it is saved by hand below */
} MemberKind;

#define MEMBER(key, kind, member)                                                        \
	{                                                                                \
		key, MEMBER_##kind, offsetof(Thread, member)                             \
	}
#define RESET(member) MEMBER(NULL, RESET, member)

/* The keys are on disk. tests/e2e/test_long_threads.py checks that no member is missing.
 */
static const struct {
	const char *key;
	MemberKind kind;
	size_t offset;
} members[] = {
	RESET(name),
	RESET(state),
	RESET(settings),
	RESET(reply),
	RESET(unanswered),
	RESET(parked),
	RESET(parked_turn),
	MEMBER("active", INT64, active),
	MEMBER("spent", SPEND, spent),
	MEMBER("deferred", JSON, deferred),
	MEMBER("attempts", JSON, attempts),
	MEMBER("waited", JSON, waited),
	MEMBER("forgot_waits", BOOL, forgot_waits),
	MEMBER("self_wakes", INT64, self_wakes),
	MEMBER("wants_model", BOOL, wants_model),
	MEMBER("observed_changes", JSON, observed.changes),
	MEMBER("observed_calls", JSON, observed.calls),

	RESET(session.prompt),
	RESET(session.tools),
	RESET(session.instructions),
	RESET(session.turns),
	RESET(session.context),
	RESET(session.briefed),
	RESET(session.messages),
	RESET(session.tokens),
	RESET(session.unsent),
	RESET(session.bytes),
	RESET(session.recap),
	RESET(session.compacting),
	MEMBER("folder", TEXT, session.folder),
	MEMBER("owner_words", GROWING, session.owner_words),
	MEMBER("seen", GROWING, session.seen),
	MEMBER("urls", GROWING, session.urls),
	MEMBER("links", GROWING, session.links),
	MEMBER("tainted", BOOL, session.tainted),
	MEMBER("private", BOOL, session.private),
	MEMBER("personal", BOOL, session.personal),
	MEMBER("read_personal", BOOL, session.read_personal),
	MEMBER("broken", BOOL, session.broken),
	MEMBER("dismissed", BOOL, session.dismissed),
	MEMBER("message_texts", JSON, session.message.texts),
	MEMBER("message_quoted", JSON, session.message.quoted),
	MEMBER("message_questions", JSON, session.message.questions),
	MEMBER("message_swapped", BOOL, session.message.swapped),
	MEMBER("message_passed", BOOL, session.message.passed),

	RESET(run.first_turn),
	RESET(run.task_turn),
	RESET(run.ending),
	MEMBER("events", JSON, run.events),
	MEMBER("debt", INT, run.debt),
	MEMBER("answering", BOOL, run.answering),
	MEMBER("addressed", BOOL, run.addressed),
	MEMBER("spoke", BOOL, run.spoke),
	MEMBER("unreported", BOOL, run.unreported),
	MEMBER("silenced", BOOL, run.silenced),
	MEMBER("step_failed", BOOL, run.step_failed),
	MEMBER("sends", JSON, run.sends),
	MEMBER("bare_text", TEXT, run.bare_text),
	MEMBER("sent", BOOL, run.sent),
	MEMBER("nudged", BOOL, run.nudged),
	MEMBER("bad_replies", INT, run.bad_replies),
	MEMBER("failed_compactions", INT, run.failed_compactions),
	MEMBER("tools", JSON, run.tools),
	MEMBER("changed", JSON, run.changed),
	MEMBER("approvals", JSON, run.approvals),
	MEMBER("run_spent", SPEND, run.spent),
	MEMBER("steps", INT64, run.steps),
	MEMBER("calls", JSON, run.calls),
	MEMBER("recent", JSON, run.recent),
	MEMBER("tripped", TEXT, run.tripped),
};

static size_t
weight(const char *key, const json_t *value)
{
	return (key ? strlen(key) : 0) + json_string_length(value) + sizeof "\"\":\"\",";
}

static json_t *
latest_of_array(const json_t *array)
{
	size_t first = json_array_size(array);
	for (size_t bytes = 0; first && bytes < LATEST_BYTES;)
		bytes += weight(NULL, json_array_get(array, --first));
	json_t *latest = json_array();
	while (first < json_array_size(array))
		json_array_append(latest, json_array_get(array, first++));
	return latest;
}

static json_t *
latest_of_object(json_t *object)
{
	const char *key;
	json_t *value, *latest = json_object();
	size_t bytes = 0;
	json_object_foreach(object, key, value)
		bytes += weight(key, value);
	json_object_foreach(object, key, value) {
		if (bytes <= LATEST_BYTES)
			json_object_set(latest, key, value);
		bytes -= weight(key, value);
	}
	return latest;
}

/* NULL for what a new Thread has anyway. */
static json_t *
encode(MemberKind kind, const void *member)
{
	json_t *json = kind == MEMBER_JSON || kind == MEMBER_GROWING
	    ? *(json_t *const *)member
	    : NULL;
	switch (kind) {
	case MEMBER_BOOL:
		return *(const bool *)member ? json_true() : NULL;
	case MEMBER_INT:
		return *(const int *)member ? json_integer(*(const int *)member) : NULL;
	case MEMBER_INT64:
		return json_integer(*(const gint64 *)member);
	case MEMBER_TEXT:
		return json_string(*(char *const *)member);
	case MEMBER_JSON:
		return json_copy(json);
	case MEMBER_GROWING:
		return json_is_array(json) ? latest_of_array(json)
		                           : latest_of_object(json);
	case MEMBER_SPEND:
		return spend_to_json(*(const Spend *)member);
	default:
		return NULL;
	}
}

static void
decode_json(json_t **member, json_t *value)
{
	if (*member && json_typeof(*member) != json_typeof(value))
		return;
	json_decref(*member);
	*member = json_copy(value);
}

static void
decode(MemberKind kind, void *member, json_t *value)
{
	if (kind == MEMBER_BOOL)
		*(bool *)member = json_is_true(value);
	else if (kind == MEMBER_INT)
		*(int *)member = (int)CLAMP(json_integer_value(value), 0, G_MAXINT16);
	else if (kind == MEMBER_INT64)
		*(gint64 *)member = CLAMP(json_integer_value(value), 0, G_MAXINT64 / 2);
	else if (kind == MEMBER_SPEND)
		*(Spend *)member = spend_from_json(value);
	else if (kind != MEMBER_TEXT)
		decode_json(member, value);
	else if (!*(char **)member)
		*(char **)member = g_strdup(json_string_value(value));
}

json_t *
carry_over_take(const Thread *thread)
{
	json_t *carried =
	    json_pack("{sI so*}", "step", (json_int_t)field_int(thread->reply, "step"),
	        "settings", thread_settings_to_json(thread->settings));
	for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
		json_t *value =
		    encode(members[i].kind, (const char *)thread + members[i].offset);
		if (value)
			json_object_set_new(carried, members[i].key, value);
	}
	return carried;
}

void
carry_over_restore(Thread *thread, json_t *carried)
{
	for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
		json_t *value =
		    members[i].key ? json_object_get(carried, members[i].key) : NULL;
		if (value)
			decode(
			    members[i].kind, (char *)thread + members[i].offset, value);
	}
	ThreadSettings settings =
	    thread_settings_from_json(json_object_get(carried, "settings"));
	thread_settings_free(thread->settings);
	thread->settings = thread_settings_copy(&settings);
	json_decref(thread->reply);
	thread->reply = json_pack("{sI}", "step", (json_int_t)field_int(carried, "step"));
	thread->state = STATE_RUNNING;
}
