/*
 * authorize.h - judge a call by the policy, and act on the verdict.
 *
 *	rate/COUNTER   {key: time}: the calls that a rule with a rate has let through
 */
#pragma once

#include "daemon/tools/call.h"
#include "gate/gate.h"

/* Takes the call: executes it, fails it, or finishes it with a request. */
void authorize_call(Call *call);

/* What the policy says of a call now. bound is as in Request, or NULL if unknown. */
GateVerdict authorize_judge(const Call *call, const json_t *bound);
