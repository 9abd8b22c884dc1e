#include "base/debt.h"

static const char *const names[DEBT_COUNT] = {
	[DEBT_FINDING] = "finding",
	[DEBT_ROUND] = "round",
	[DEBT_REMINDER] = "reminder",
	[DEBT_REPLY] = "reply",
};

Debt
debt_from_json(const json_t *object)
{
	const char *name = field_str(object, "debt");
	for (Debt debt = DEBT_NONE + 1; name && debt < DEBT_COUNT; debt++)
		if (g_str_equal(name, names[debt]))
			return debt;
	return DEBT_NONE;
}

json_t *
debt_add_to_json(json_t *object, Debt debt)
{
	field_set_str(object, "debt", names[debt]);
	return object;
}
