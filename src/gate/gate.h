/*
 * gate.h - what the policy says of one call. It has no effects.
 *
 * The first rule that matches decides: the tool's, then its level's, then the
 * level's default. What follows can only make that stricter.
 */
#pragma once

#include "gate/policy.h"
#include "store/table.h"

typedef struct {
	const char *tool;
	const json_t *args;
	const char *key; /* the same call always gets the same verdict, and counts once */
	Risk risk;
	const char *concern; /* why a person must see it, or NULL */
	bool two_people;     /* whether the desk has a second approver */
	Time now;
	const Table *table; /* for the rows "rate/COUNTER" */
} GateInput;

typedef struct {
	Action action;
	const char *reason; /* a constant or the concern; NULL if a rule says so */
	const PolicyRule
	    *rated; /* the rule whose rate the call uses, if it goes through */
} GateVerdict;

GateVerdict gate_judge(const Policy *policy, const GateInput *input);

/* The row that counts the call against a rule's rate. The caller stores it. */
Row gate_count(const PolicyRule *rule, const GateInput *input);
