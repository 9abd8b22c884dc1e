/*
 * bind.c - turn a call into a request that is bound to what the call would act on.
 */
#include "daemon/approvals/internal.h"
#include "daemon/tools/authorize.h"
#include "daemon/tools/calls.h"
#include "daemon/tools/logins.h"

Request
requests_draft(const Call *call, const GateVerdict *verdict, const Binding *binding)
{
	g_autoptr(Tool) tool = calls_tool(call);
	Assessment assessment = calls_assess(call);
	bool idempotent = tool ? tool->idempotent : assessment.risk == RISK_READ;
	Request draft = {
		.kind = REQUEST_CALL,
		.tool = call->tool,
		.args = call->args,
		.why = call->why,
		.risk = risk_level(assessment.risk),
		.needs = verdict->action == ACTION_TWO ? 2 : 1,
		.bound = binding->bound,
		.texts = binding->texts,
		.exclusive = !idempotent,
		.private = binding->private || assessment.private,
		.offers_always = verdict->only_concern && assessment.network,
	};
	if (draft.offers_always)
		g_strlcpy(draft.trust, assessment.trust, sizeof draft.trust);
	return draft;
}

/* A call on its way to become a request. A copy of it is bound. */
typedef struct {
	Call *call, *copy;
	char *reason;
} Submission;

static void
submission_free(void *data)
{
	Submission *submission = data;
	call_abandon(submission->copy);
	g_free(submission->reason);
	g_free(submission);
}

static void
submit(G_GNUC_UNUSED Call *copy, const Binding *binding, void *data)
{
	Submission *submission = data;
	Call *call = submission->call;
	call->abandon = NULL;
	call->work = NULL;

	if (binding->bound) {
		GateVerdict verdict = authorize_judge(call, binding->bound);
		Request draft = requests_draft(call, &verdict, binding);
		draft.reason = submission->reason;
		requests_defer(call, &draft);
	} else if (!logins_hold(call)) {
		g_autofree char *text = g_strconcat("Not run: ", binding->error, NULL);
		call_finish(call,
		    &(Outcome){ .text = text,
		        .error = true,
		        .external = binding->external,
		        .private = binding->private });
	}
	submission_free(submission);
}

void
requests_submit(Call *call, const char *reason)
{
	Submission *submission = g_new0(Submission, 1);
	*submission = (Submission){ call, call_new(call, 0), g_strdup(reason) };
	call->abandon = submission_free;
	call->work = submission;
	binding_take(submission->copy, submit, submission);
}
