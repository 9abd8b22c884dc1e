/*
 * send.c - the tool by which the agent tells its owner something.
 */
#include "base/text.h"
#include "daemon/run/run_message.h"
#include "daemon/tools/call.h"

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
	Dispatched status = run_send_message(call->desk, call->context,
	    &(Message){ .text = text,
	        .topic = brief,
	        .priority = priority_from_name(field_str(call->args, "priority")) });
	call_finish(call, &(Outcome){ .text = results[status] });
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
/* clang-format on */
