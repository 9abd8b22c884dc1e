#include "base/limits.h"
#include "base/number.h"

static void
read_count(const json_t *fields, const char *key, gint64 *count)
{
	if (json_object_get(fields, key))
		*count = field_int(fields, key);
}

static void
read_usd(const json_t *fields, const char *key, double *usd)
{
	if (json_object_get(fields, key))
		*usd = field_num(fields, key);
}

static void
override(Limits *limits, const json_t *fields, Spend *day)
{
	read_count(fields, "steps", &limits->steps);
	read_count(fields, "calls", &limits->calls);
	read_count(fields, "retries", &limits->retries);
	limits->deadline = duration_or(field_str(fields, "deadline"), limits->deadline);
	read_usd(fields, "thread_usd", &limits->thread.usd);
	read_count(fields, "thread_tokens", &limits->thread.tokens);
	read_usd(fields, "timer_usd", &limits->source.usd);
	read_count(fields, "timer_tokens", &limits->source.tokens);
	read_usd(fields, "day_usd", &day->usd);
	read_count(fields, "day_tokens", &day->tokens);
	read_count(fields, "day_runs", &day->runs);
}

Limits
limits_read(const json_t *desk, const json_t *own)
{
	Limits limits = {
		.steps = 30,
		.calls = 25,
		.deadline = G_TIME_SPAN_HOUR,
		.retries = 14,
		.thread = { .usd = 3, .tokens = 3000000, .runs = G_MAXINT32 },
		.source = { .usd = 2, .tokens = 2000000, .runs = G_MAXINT32 },
		.day = { .usd = 5, .tokens = 5000000, .runs = 500 },
	};
	override(&limits, desk, &limits.day);
	override(&limits, own, &limits.source);
	return limits;
}

Spend
spend_from_json(const json_t *json)
{
	return (Spend){ field_num(json, "usd"), field_int(json, "tokens"),
		field_int(json, "runs") };
}

Spend
spend_sum(Spend a, Spend b)
{
	return (Spend){ a.usd + b.usd, a.tokens + b.tokens, a.runs + b.runs };
}

Spend
spend_add(Spend total, Spend amount)
{
	Spend sum = spend_sum(total, amount);
	return (Spend){ sum.usd < 1e-9 ? 0 : money_round(sum.usd), MAX(sum.tokens, 0),
		sum.runs };
}

void
spend_add_to_json(json_t *json, Spend amount)
{
	Spend sum = spend_add(spend_from_json(json), amount);
	json_object_set_new(json, "usd", json_real(sum.usd));
	json_object_set_new(json, "tokens", json_integer(sum.tokens));
	json_object_set_new(json, "runs", json_integer(sum.runs));
}

json_t *
spend_to_json(Spend amount)
{
	json_t *json = json_object();
	spend_add_to_json(json, amount);
	return json;
}
