#include "agent/runaway.h"
#include "base/number.h"

/* A run is going in circles when this many calls in a row repeat with a short period. */
#define LOOP_LENGTH 9
#define LONGEST_PERIOD 3

void
runaway_count(Progress *run, const json_t *call)
{
	const char *tool = field_str(call, "name");
	json_object_set_new(
	    run->calls, tool, json_integer(field_int(run->calls, tool) + 1));
	json_array_append(run->recent, (json_t *)call);
	if (json_array_size(run->recent) >= LOOP_LENGTH)
		json_array_remove(run->recent, 0);
}

static bool
is_same(const json_t *a, const json_t *b)
{
	return field_is(a, "name", field_str(b, "name")) &&
	    json_same(json_object_get(a, "args"), json_object_get(b, "args"));
}

static bool
closes_loop(const json_t *recent, const json_t *call, size_t period)
{
	size_t count = json_array_size(recent);
	if (count < LOOP_LENGTH - 1)
		return false;
	for (size_t i = period; i <= count; i++)
		if (!is_same(i < count ? json_array_get(recent, i) : call,
		        json_array_get(recent, i - period)))
			return false;
	return true;
}

char *
runaway_call(const Progress *run, const json_t *call, const Limits *limits)
{
	if (run->tripped)
		return g_strdup(run->tripped);
	for (size_t period = 1; period <= LONGEST_PERIOD; period++)
		if (closes_loop(run->recent, call, period))
			return g_strdup("it keeps repeating the same calls");
	if (field_int(run->calls, field_str(call, "name")) >= limits->calls)
		return g_strdup_printf("it has called one tool %" G_GINT64_FORMAT
		                       " times (limits.calls)",
		    limits->calls);
	return NULL;
}

char *
runaway_step(const Progress *run, GTimeSpan elapsed, const Limits *limits)
{
	if (run->tripped)
		return g_strdup(run->tripped);
	if (run->steps >= limits->steps)
		return g_strdup_printf(
		    "it has taken %" G_GINT64_FORMAT " steps (limits.steps)", run->steps);
	if (run->steps && elapsed >= limits->deadline) {
		g_autofree char *span = duration_format(limits->deadline);
		return g_strdup_printf("it has run for %s (limits.deadline)", span);
	}
	return NULL;
}
