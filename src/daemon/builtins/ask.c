#include "base/text.h"
#include "daemon/approvals/internal.h"
#include "daemon/outbox/send.h"

/* The model chooses only where the message goes, and only among what the owner was shown.
 */
static void
pass_on(Call *call, const char *typed)
{
	const OwnerMessage *message =
	    call->context ? &call->context->session.message : NULL;
	g_autofree char *id = request_id_from(typed);
	g_autoptr(Request) request = request_load(call->desk->table, id);
	if (!message || !strings_have(message->questions, id)) {
		call_fail(call,
		    "Not passed on: answer takes the id of an open question that was shown with the owner's message.");
		return;
	}
	if (message->passed || !request || request->kind != REQUEST_QUESTION) {
		call_fail(call, "Not passed on: %s.",
		    message->passed ? "the message has been passed on already"
		                    : "that question is no longer open");
		return;
	}
	g_autofree char *text = strings_join(message->texts, "\n\n");
	g_autoptr(GError) err = NULL;
	g_autofree char *tally =
	    requests_decide(call->desk, id, true, NULL, "a message", text, &err);
	if (!tally) {
		call_fail(call, "Not passed on: %s.", err->message);
		return;
	}
	g_autofree char *question = request_summary(request);
	g_autofree char *notice = g_strdup_printf(
	    "Your message went to the thread %s, as the answer to its question %s: %s",
	    request->thread, id, question);
	messages_send(call->desk,
	    &(Message){ .kind = MESSAGE_NOTICE,
	        .thread = call->thread,
	        .text = notice,
	        .tainted = request->tainted,
	        .private = request->private });
	call_finish(call,
	    &(Outcome){
	        .text =
	            "Passed on, and the owner is told so. The thread that asked will act on it: do not do that work here.",
	        .passed = true });
}

static void
run(Call *call)
{
	const char *question = field_str(call->args, "question");
	const char *withdraw = field_str(call->args, "withdraw");
	g_autofree char *id = text_is_blank(withdraw) ? NULL : request_id_from(withdraw);
	g_autoptr(GError) err = NULL;
	if (!text_is_blank(field_str(call->args, "answer")))
		pass_on(call, field_str(call->args, "answer"));
	else if (id && !requests_withdraw(call->desk, call->thread, id, &err))
		call_fail(call, "%s", err->message);
	else if (!text_is_blank(question))
		requests_defer(call,
		    &(Request){ .kind = REQUEST_QUESTION,
		        .why = question,
		        .needs = 1,
		        .exclusive = true });
	else if (id)
		call_finish(call, &(Outcome){ .text = "Withdrawn." });
	else
		call_fail(call, "Give a question, or a request to withdraw.");
}

const Builtin ask_builtin = {
	.name = "ask",
	.description =
	    "Ask the owner a question and wait for the answer; or withdraw an open "
	    "request by its id; or pass the owner's message on as the answer to a question's id.",
	/* clang-format off */
	.parameters = JSON_TEXT({
		"type": "object",
		"properties": {
			"question": {"type": "string", "maxLength": 8000},
			"withdraw": {"type": "string"},
			"answer": {"type": "string"}
		}
	}),
	/* clang-format on */
	.risk = RISK_READ,
	.run = run,
};
