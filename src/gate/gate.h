/*
 * gate.h - what the policy says of one call. It has no effects.
 *
 * The first rule that matches decides: the tool's, then a pattern's, then its
 * level's, then the level's default. A concern makes that stricter, unless the rule
 * is a standing approval of this very call.
 */
#pragma once

#include "gate/policy.h"
#include "store/table.h"

/* Keyed digests of what a call would act on. */
typedef struct {
	const char *preview; /* NULL if it has none */
	const char *files;
	bool has_files;
} GateBinding;

typedef struct {
	const char *tool;
	const json_t *args;
	const char *key; /* the same call always gets the same verdict, and counts once */
	Risk risk;
	const char *concern; /* why a person must see it, or NULL */
	bool reviewable;     /* or a reviewer, under a rule that says tainted: allow */
	bool tainted;
	const char *digest;         /* the keyed digest of args; may be NULL unless
	                               policy_has_digests() */
	const GateBinding *binding; /* NULL if it has not been taken */
	bool two_people;            /* whether the desk has a second approver */
	Time now;
	const Table *table; /* for the rows "rate/COUNTER" */
} GateInput;

typedef struct {
	Action action;
	const char *reason; /* a constant or the concern; NULL if a rule says so */
	const PolicyRule
	    *rated;        /* the rule whose rate the call uses, if it goes through */
	bool only_concern; /* but for the concern, nobody would be asked */
	bool standing; /* a standing approval lets it through, for the binding that it has
	                */
	bool wants_binding; /* one may do so, once the binding is known */
} GateVerdict;

GateVerdict gate_judge(const Policy *policy, const GateInput *input);

/* The row that counts the call against a rule's rate. The caller stores it. */
Row gate_count(const PolicyRule *rule, const GateInput *input);
