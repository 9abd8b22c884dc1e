/*
 * send.c - the tool by which the agent tells its owner something.
 */
#include "base/text.h"
#include "base/when.h"
#include "daemon/builtins/send_files.h"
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
	g_autoptr(GError) err = NULL;
	g_autoptr(json_t) sizes = json_array(),
	                  files = send_files_copy(call, sizes, &err);
	if (!files) {
		call_fail(call, "Nothing was sent: %s.", err->message);
		return;
	}
	g_autofree char *brief = text_is_blank(topic) ? NULL : text_line(topic, 60);
	Message message = { .thread = call->thread,
		.kind = call->context->run.answering ? MESSAGE_REPLY : MESSAGE_UPDATE,
		.text = text,
		.topic = brief,
		.files = json_array_size(files) ? files : NULL,
		.priority = priority_from_name(field_str(call->args, "priority")) };
	g_autofree char *fate =
	    describe(call->desk, run_send_message(call->desk, call->context, &message));
	g_autofree char *remarks = send_files_remarks(call->desk, &message, sizes);
	g_autofree char *result = g_strconcat(fate, remarks, NULL);
	call_finish(call, &(Outcome){ .text = result });
}

/* clang-format off */
const Builtin send_builtin = {
	.name = "send",
	.description = "Tell the owner something. high priority wakes them at night; low waits for a digest. A topic is raised once a day, unless high; a later message on it replaces a held one.",
	.parameters = JSON_TEXT({"type": "object", "required": ["text"], "properties": {
		"text": {"type": "string"},
		"files": {"type": "array", "items": {"type": "string"}, "description": "In your folder, or kept"},
		"priority": {"type": "string", "enum": ["low", "normal", "high"]},
		"topic": {"type": "string"}}}),
	.run = run_send,
};
/* clang-format on */
