/*
 * send.c - the tool by which the agent tells its owner something.
 */
#include "base/text.h"
#include "base/when.h"
#include "daemon/run/run_message.h"
#include "daemon/tools/call.h"

static char *
describe(const Desk *desk, Dispatched status)
{
	static const char *const reasons[] = {
		[DISPATCH_AFTER_QUIET] = "these are the owner's quiet hours",
		[DISPATCH_LOW_PRIORITY] = "low priority waits for the digest",
		[DISPATCH_TOPIC_RAISED] =
		    "this topic has been raised today, so it waits for the digest",
		[DISPATCH_OVER_CAP] =
		    "today's cap of updates is reached, so it waits for the digest",
	};
	Time until = dispatch_release_time(desk, status);
	if (!until)
		return g_strdup(
		    status == DISPATCH_DELIVERED ? "Sent." : "It is on its way.");
	g_autofree char *time = when_format(until, desk->config->zone);
	return g_strdup_printf(
	    "Held until %s: %s. It will go out by itself. Only if it cannot wait, send it with high priority.",
	    time, reasons[status]);
}

static void
run_send(Call *call)
{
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
	g_autofree char *result = describe(call->desk, status);
	call_finish(call, &(Outcome){ .text = result });
}

/* clang-format off */
const Builtin send_builtin = {
	.name = "send",
	.description = "Tell the owner something. high priority wakes them at night; low waits for a digest. A topic is raised once a day, unless high; a later message on it replaces a held one.",
	.parameters = JSON_TEXT({"type": "object", "required": ["text"], "properties": {
		"text": {"type": "string"},
		"priority": {"type": "string", "enum": ["low", "normal", "high"]},
		"topic": {"type": "string"}}}),
	.run = run_send,
};
/* clang-format on */
