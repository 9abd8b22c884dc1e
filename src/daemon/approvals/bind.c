/*
 * bind.c - tie an approval to what the call would act on.
 *
 * An approval is for what the person saw: the arguments, the tool's files, its
 * preview, and the files in work/ that the arguments name. That binding is taken
 * when the request is made and again just before the call.
 */
#include <string.h>

#include "approvals/snapshot.h"
#include "daemon/approvals/internal.h"
#include "daemon/tools/authorize.h"
#include "daemon/tools/calls.h"

#define MAX_ARGUMENTS (256 * KIB)

json_t *
requests_bind(const Call *call, const char *preview, GError **err)
{
	g_autofree char *digest = calls_tool_digest(call->desk, call->tool);
	g_autofree char *args = json_to_text(call->args);
	if (!digest)
		fail(err, EX_UNAVAILABLE, "the tool is gone");
	else if (strlen(args) > MAX_ARGUMENTS)
		fail(err, EX_DATAERR,
		    "the arguments are over 256 KiB, too much for a person to review");
	else {
		json_t *files = snapshot_take(call->desk->path, call->args, err);
		if (files)
			return json_pack("{ss ss* so}", "tool", digest, "preview",
			    preview, "files", files);
	}
	return NULL;
}

Request
requests_draft(const Call *call, const GateVerdict *verdict, json_t *bound)
{
	return (Request){
		.kind = REQUEST_CALL,
		.tool = call->tool,
		.args = call->args,
		.why = call->why,
		.risk = risk_level(calls_assess(call).risk),
		.needs = verdict->action == ACTION_TWO ? 2 : 1,
		.bound = bound,
	};
}

/* A call on its way to become a request. Its preview runs on a copy. */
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
submit(G_GNUC_UNUSED Call *copy, const char *preview, const char *error, void *data)
{
	Submission *submission = data;
	Call *call = submission->call;
	call->abandon = NULL;
	call->work = NULL;

	g_autoptr(GError) err = NULL;
	g_autoptr(json_t) bound = error ? NULL : requests_bind(call, preview, &err);
	if (bound) {
		GateVerdict verdict = authorize_judge(call);
		Request draft = requests_draft(call, &verdict, bound);
		draft.reason = submission->reason;
		requests_defer(call, &draft);
	} else {
		g_autofree char *text =
		    g_strconcat("Not run: ", error ? error : err->message, NULL);
		bool external = error && !builtin_find(call->desk->builtins, call->tool);
		call_finish(call,
		    &(Outcome){ .text = text, .error = true, .external = external });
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
	calls_preview(submission->copy, submit, submission);
}
