#include "daemon/sources/verbs.h"

#include "daemon/run/cancel.h"
#include "daemon/run/scheduler.h"
#include "daemon/sources/intake.h"
#include "state/verb_answer.h"

/* Returns whether it dropped a message that had not reached the thread yet. */
static bool
take_effect(Desk *desk, Verb verb, const char *thread)
{
	if (verb == VERB_NEW)
		scheduler_renew(desk, thread);
	if (verb != VERB_STOP)
		return false;
	cancel_current_work(desk, thread);
	return intake_drop(desk, thread);
}

char *
verbs_run(Desk *desk, Verb verb, const char *thread)
{
	g_autofree char *answer = verb_answer(verb,
	    &(VerbScope){
	        desk->root, desk->table, desk->config, desk_now(desk), thread });
	return take_effect(desk, verb, thread)
	    ? g_strdup("Stopped. What you had just sent will not be read.")
	    : g_steal_pointer(&answer);
}

void
control_verb(Desk *desk, const json_t *order)
{
	const char *rest = NULL;
	take_effect(desk, verb_parse(field_str(order, "text"), &rest),
	    field_str(order, "thread") ?: "main");
}
