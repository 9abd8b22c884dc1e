#include "state/wait.h"

Wait
waits_get(const json_t *waits, size_t index)
{
	const json_t *json = json_array_get(waits, index);
	return (Wait){ .key = field_str(json, "key"),
		.until = field_int(json, "until"),
		.debt = debt_from_json(json),
		.outage = field_str(json, "outage"),
		.tainted = field_bool(json, "tainted"),
		.private = field_bool(json, "private") };
}

int
waits_find(const json_t *waits, const Wait *like)
{
	for (size_t i = 0; i < json_array_size(waits); i++) {
		Wait wait = waits_get(waits, i);
		if (g_strcmp0(wait.key, like->key) == 0 &&
		    g_strcmp0(wait.outage, like->outage) == 0 &&
		    (wait.key || wait.outage || wait.until == like->until))
			return (int)i;
	}
	return -1;
}

void
waits_put(json_t *waits, Wait wait)
{
	int old = waits_find(waits, &wait);
	json_t *json = json_pack("{ss* so* ss* so* so*}", "key", wait.key, "until",
	    wait.until ? json_integer(wait.until) : NULL, "outage", wait.outage,
	    "tainted", wait.tainted ? json_true() : NULL, "private",
	    wait.private ? json_true() : NULL);
	if (old < 0)
		json_array_append_new(waits, debt_add_to_json(json, wait.debt));
	else
		json_array_set_new(waits, old,
		    debt_add_to_json(json, MAX(wait.debt, waits_get(waits, old).debt)));
}

int
waits_first_due(const json_t *waits)
{
	int first = -1;
	for (size_t i = 0; i < json_array_size(waits); i++) {
		Time until = waits_get(waits, i).until;
		if (until && (first < 0 || until < waits_get(waits, first).until))
			first = (int)i;
	}
	return first;
}
