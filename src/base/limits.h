/*
 * limits.h - what keeps the agent from running away. All of it is on by default.
 */
#pragma once

#include "base/clock.h"
#include "base/json.h"

/* The agent cannot wake itself sooner than this. */
#define SELF_WAKE_FLOOR G_TIME_SPAN_MINUTE

/* clang-format off */
#define LIMITS_SCHEMA JSON_TEXT({ \
	"type": "object", "additionalProperties": false, \
	"properties": { \
		"steps": {"type": "integer", "minimum": 1}, \
		"calls": {"type": "integer", "minimum": 1}, \
		"deadline": {"type": "string", "format": "x-duration"}, \
		"retries": {"type": "integer", "minimum": 0}, \
		"thread_usd": {"type": "number", "minimum": 0}, \
		"thread_tokens": {"type": "integer", "minimum": 0}, \
		"timer_usd": {"type": "number", "minimum": 0}, \
		"timer_tokens": {"type": "integer", "minimum": 0}, \
		"day_usd": {"type": "number", "minimum": 0}, \
		"day_tokens": {"type": "integer", "minimum": 0}, \
		"day_runs": {"type": "integer", "minimum": 0} \
	}})
/* clang-format on */

/* An amount spent, or allowed. */
typedef struct {
	double usd;
	gint64 tokens;
	gint64 runs;
} Spend;

typedef struct {
	gint64 steps;       /* in a run */
	gint64 calls;       /* of any one tool, in a run */
	GTimeSpan deadline; /* of a run */
	gint64 retries;     /* of a model call that fails */
	Spend thread;       /* in a thread's life */
	Spend source;       /* in a day, by the threads of one timer, webhook or source */
	Spend day;
} Limits;

/*
 * The defaults, overridden by the desk's checked mapping, and then by a timer's
 * or source's own. In the latter, day_* bound that source's day. Both may be NULL.
 */
Limits limits_read(const json_t *desk, const json_t *own);

Spend spend_from_json(const json_t *json);
json_t *spend_to_json(Spend amount);

/* Adds to the members usd, tokens and runs of an object. */
void spend_add_to_json(json_t *json, Spend amount);

Spend spend_sum(Spend a, Spend b);

/* The same for a total, which a refund does not take below zero. */
Spend spend_add(Spend total, Spend amount);
