#include "desk/run/speak.h"

#include "base/text.h"
#include "desk/calls/call.h"
#include "desk/messages/messages.h"
#include "memory/place.h"

Dispatched
speak(Desk *desk, const Thread *thread, const Message *words)
{
	g_autoptr(json_t) did = thread_did(thread);
	Message message = *words;
	message.thread = thread->name;
	message.kind = thread->run.answering ? MESSAGE_REPLY : MESSAGE_UPDATE;
	message.tainted = thread->session.tainted;
	message.private = thread_has_seen_within(thread, PRIVATE_DIR "/");
	message.did = did;
	return messages_send(desk, &message);
}

static void
run_send(Call *call)
{
	static const char *const results[] = {
		[DISPATCH_DELIVERED] = "Sent.",
		[DISPATCH_UNDER_WAY] = "It is on its way.",
		[DISPATCH_AFTER_QUIET] =
		    "It will go out by itself when the quiet hours end.",
		[DISPATCH_IN_DIGEST] = "It will go out by itself with the next digest.",
	};
	const char *text = field_str(call->args, "text");
	const char *topic = field_str(call->args, "topic");
	if (text_is_blank(text) || !call->context) {
		call_fail(call, "Nothing was sent: the text is empty.");
		return;
	}
	g_autofree char *brief = text_is_blank(topic) ? NULL : text_line(topic, 60);
	Dispatched fate = speak(call->desk, call->context,
	    &(Message){ .text = text,
	        .topic = brief,
	        .priority = priority_from_name(field_str(call->args, "priority")) });
	call_finish(call, &(Outcome){ .text = results[fate] });
}

static void
run_silent(Call *call)
{
	call_finish(call, &(Outcome){ .text = "Done." });
}

/* clang-format off */
const Builtin send_builtin = {
	.name = "send",
	.description = "Tell the owner something. A topic is raised at most once a day.",
	.parameters = JSON_TEXT({"type": "object", "required": ["text"], "properties": {
		"text": {"type": "string"},
		"priority": {"type": "string", "enum": ["low", "normal", "high"]},
		"topic": {"type": "string"}}}),
	.run = run_send,
};

const Builtin silent_builtin = {
	.name = "silent",
	.description = "End this run with nothing to say.",
	.parameters = JSON_TEXT({"type": "object", "properties": {}}),
	.run = run_silent,
};
/* clang-format on */
