#include "agent/deferral.h"

static const struct {
	const char *noun; /* on disk too, as a member's name */
	State state;
	const char *awaited;
} reasons[DEFERRAL_COUNT] = {
	[DEFERRAL_APPROVAL] = { "request", STATE_WAITING_APPROVAL, "the owner" },
};

Deferral
deferral_from_json(const json_t *record)
{
	for (DeferralReason reason = DEFERRAL_NONE + 1; reason < DEFERRAL_COUNT;
	     reason++) {
		const char *id = field_str(record, reasons[reason].noun);
		if (id)
			return (Deferral){ reason, id };
	}
	return (Deferral){ DEFERRAL_NONE, NULL };
}

void
deferral_add_to_json(json_t *record, Deferral deferral)
{
	field_set_str(record, deferral_noun(deferral.reason), deferral.id);
}

State
deferral_state(DeferralReason reason)
{
	return reasons[reason].state;
}

const char *
deferral_noun(DeferralReason reason)
{
	return reasons[reason].noun;
}

char *
deferral_interim_result(Deferral deferral)
{
	return g_strdup_printf(
	    "Not done yet: it waits for %s, as %s %s. You will hear the outcome; do not call it again.",
	    reasons[deferral.reason].awaited, deferral_noun(deferral.reason),
	    deferral.id);
}
