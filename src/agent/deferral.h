/*
 * deferral.h - why a call has no result yet.
 *
 * A deferred call holds no worker. Its thread ends the run in the state that
 * belongs to the reason, and the result arrives later as an event with an outcome.
 * In a record, the reason is the name of the member that holds the id:
 * {"request": "k3f9xq"}.
 */
#pragma once

#include "agent/state.h"
#include "base/json.h"

typedef enum {
	DEFERRAL_NONE,
	DEFERRAL_APPROVAL, /* the id is a request's */
	DEFERRAL_COUNT,
} DeferralReason;

typedef struct {
	DeferralReason reason;
	const char *id; /* of what the call waits for; borrowed */
} Deferral;

/* DEFERRAL_NONE if record is NULL, or has no such member. */
Deferral deferral_from_json(const json_t *record);
void deferral_add_to_json(json_t *record, Deferral deferral);

/* The state in which a thread waits for this reason. */
State deferral_state(DeferralReason reason);

/* What an id of this reason names, such as "request". */
const char *deferral_noun(DeferralReason reason);

/* The result that the model is given when its thread must go on before the real one. */
char *deferral_interim_result(Deferral deferral);
