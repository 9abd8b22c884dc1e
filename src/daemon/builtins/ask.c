#include "base/text.h"
#include "daemon/approvals/internal.h"

static void
run(Call *call)
{
	const char *question = field_str(call->args, "question");
	const char *withdraw = field_str(call->args, "withdraw");
	g_autofree char *id = text_is_blank(withdraw) ? NULL : request_id_from(withdraw);
	g_autoptr(GError) err = NULL;
	if (id && !requests_withdraw(call->desk, call->thread, id, &err))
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
	    "request by its id. Risky calls ask by themselves.",
	/* clang-format off */
	.parameters = JSON_TEXT({
		"type": "object",
		"properties": {
			"question": {"type": "string", "maxLength": 8000},
			"withdraw": {"type": "string"}
		}
	}),
	/* clang-format on */
	.risk = RISK_READ,
	.run = run,
};
