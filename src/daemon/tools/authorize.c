#include "daemon/tools/authorize.h"

#include "approvals/approvers.h"
#include "daemon/approvals/binding.h"
#include "daemon/approvals/requests.h"
#include "daemon/run/models.h"
#include "daemon/tools/calls.h"
#include "daemon/tools/logins.h"
#include "gate/review.h"
#include "state/digest_key.h"

typedef struct Authorizer {
	Policy *policy;
	Prompt *reviewer;
	bool two_people;
} Authorizer;

static GateInput
gate_input(const Call *call)
{
	Assessment assessment = calls_assess(call);
	return (GateInput){
		.tool = call->tool,
		.args = call->args,
		.key = call->key,
		.risk = assessment.risk,
		.concern = assessment.concern,
		/* Only a person lets private text near a network. */
		.reviewable = assessment.network && !call->private,
		.tainted = call->tainted,
		.two_people = call->desk->authorizer->two_people,
		.now = desk_now(call->desk),
		.table = call->desk->table,
	};
}

GateVerdict
authorize_judge(const Call *call, const json_t *bound)
{
	const Policy *policy = call->desk->authorizer->policy;
	Store *store = call->desk->store;
	const json_t *bound_files = json_object_get(bound, "files");
	g_autofree char *args = policy_has_digests(policy, call->tool)
	    ? keyed_digest(store, call->args)
	    : NULL;
	g_autofree char *preview = keyed_digest(store, json_object_get(bound, "preview"));
	g_autofree char *files = keyed_digest(store, bound_files);
	GateBinding binding = { preview, files, json_object_size(bound_files) > 0 };

	GateInput input = gate_input(call);
	input.digest = args;
	input.binding = bound_files ? &binding : NULL;
	return gate_judge(policy, &input);
}

static void
execute_allowed(Call *call, const GateVerdict *verdict)
{
	if (verdict->rated) {
		GateInput input = gate_input(call);
		Row row = gate_count(verdict->rated, &input);
		store_put(call->desk->store, row.key, row.value);
		g_free(row.key);
	}
	calls_execute(call);
}

/* Acts on a verdict other than ACTION_AUTO. */
static void
apply_verdict(Call *call, const GateVerdict *verdict)
{
	if (verdict->action == ACTION_ALLOW)
		execute_allowed(call, verdict);
	else if (verdict->action == ACTION_DENY)
		call_fail(call, "Not run: the owner's policy denies this call%s%s.",
		    verdict->reason ? ": " : "", verdict->reason ? verdict->reason : "");
	else
		requests_submit(call, verdict->reason);
}

static void
on_reviewed(const ModelResult *result, G_GNUC_UNUSED double cost, void *data)
{
	Call *call = data;
	call->abandon = NULL;
	call->work = NULL;

	/* Judge again: during the review the policy may have changed, or a rate run out.
	 */
	GateVerdict verdict = authorize_judge(call, NULL);
	if (verdict.action != ACTION_AUTO) {
		apply_verdict(call, &verdict);
		return;
	}

	g_autofree char *explanation = NULL;
	Action action = result->status == MODEL_OK
	    ? review_read(field_str(result->reply, "text"), &explanation)
	    : ACTION_ASK;
	if (action == ACTION_ALLOW) {
		execute_allowed(call, &verdict);
	} else if (action == ACTION_DENY) {
		call_fail(call, "Not run: a reviewer blocked this call: %s", explanation);
	} else {
		g_autofree char *reason = explanation
		    ? g_strconcat(
		          "the reviewing model left it to you: ", explanation, NULL)
		    : g_strconcat("the reviewing model failed: ", result->error, NULL);
		requests_submit(call, reason);
	}
}

static void
review(Call *call)
{
	Desk *desk = call->desk;
	ThreadSettings settings = *call->settings;
	settings.model = field_str(config_get(desk->config, "approvals"), "reviewer");
	g_autoptr(json_t) turns =
	    review_turns(thread_owner_words(call->context), call->tool, call->args);
	call->work = models_ask(
	    desk, NULL, &settings, desk->authorizer->reviewer, turns, on_reviewed, call);
	call->abandon = (GDestroyNotify)models_cancel;
}

static void
act_on(Call *call, const GateVerdict *verdict)
{
	if (verdict->action == ACTION_AUTO)
		review(call);
	else
		apply_verdict(call, verdict);
}

static void
on_held(Call *call, const Binding *binding, G_GNUC_UNUSED void *data)
{
	GateVerdict verdict = authorize_judge(call, binding->bound);
	if (verdict.standing)
		call->approval = g_strdup("always");
	else
		g_clear_pointer(&call->lock, path_lock_free);
	act_on(call, &verdict);
}

/* A standing approval is checked again once nothing else can change the files. */
static void
on_bound(Call *call, const Binding *binding, G_GNUC_UNUSED void *data)
{
	GateVerdict verdict = authorize_judge(call, binding->bound);
	if (verdict.standing)
		binding_hold(call, binding->bound, false, on_held, NULL);
	else
		act_on(call, &verdict);
}

void
authorize_call(Call *call)
{
	/* Before anyone is asked, since the preview may need the login too. */
	if (logins_hold(call))
		return;
	GateVerdict verdict = authorize_judge(call, NULL);
	if (verdict.wants_binding)
		binding_take(call, on_bound, NULL);
	else
		act_on(call, &verdict);
}

static bool
check(Config *config, GError **err)
{
	g_autoptr(Policy) policy = policy_read(config, err);
	return policy && approvers_check(config, err);
}

static bool
start(Desk *desk, G_GNUC_UNUSED GError **err)
{
	desk->authorizer = g_new0(Authorizer, 1);
	desk->authorizer->reviewer = prompt_new(review_system, NULL);
	return true;
}

static void
configure(Desk *desk)
{
	Authorizer *authorizer = desk->authorizer;
	g_clear_pointer(&authorizer->policy, policy_free);
	authorizer->policy = policy_read(desk->config, NULL);
	authorizer->two_people = approvers_have_second(desk->config);
}

static void
stop(Desk *desk)
{
	g_clear_pointer(&desk->authorizer->policy, policy_free);
	prompt_unref(desk->authorizer->reviewer);
	g_clear_pointer(&desk->authorizer, g_free);
}

const Part authorize_part = {
	.check = check,
	.start = start,
	.configure = configure,
	.stop = stop,
};
