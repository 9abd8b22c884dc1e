#include "timers/plan.h"

static const struct {
	const char *name, *outcome, *reason;
} fates[FATES] = {
	[FATE_NONE] = { "none", NULL, NULL },
	[FATE_FIRED] = { "fired", "running", NULL },
	[FATE_RAN] = { "ran", "ran", NULL },
	[FATE_FAILED] = { "failed", "failed", "its thread failed" },
	[FATE_CANCELLED] = { "cancelled", "failed", "its thread was cancelled" },
	[FATE_CAUGHT_UP] = { "caught_up", "skipped",
	    "missed; a later slot stands for it" },
	[FATE_MISSED] = { "missed", "skipped", "missed, and catch_up is off" },
	[FATE_PAUSED] = { "paused", "skipped", "paused" },
	[FATE_BROKEN] = { "broken", "skipped", "its file had an error" },
	[FATE_REMOVED] = { "removed", "skipped", "its file was gone" },
	[FATE_RESCHEDULED] = { "rescheduled", "skipped", "its schedule changed" },
	[FATE_PAST] = { "past", "skipped", "already past when it was written" },
	[FATE_OVERLAP] = { "overlap", "skipped", "the previous run had not ended" },
	[FATE_POSTPONED] = { "postponed", "skipped",
	    "the previous run was held up; it runs when that ends" },
	[FATE_NOTHING_NEW] = { "nothing_new", "skipped", "nothing new to review" },
	[FATE_UNMET] = { "unmet", "skipped", "when: did not succeed" },
	[FATE_WHEN_FAILED] = { "when_failed", "failed", "when: could not be run" },
	[FATE_REPEAT] = { "repeat", "skipped", "an event with its id had come already" },
	[FATE_UNCHANGED] = { "unchanged", "skipped",
	    "nothing that it watches had changed" },
	[FATE_UNREACHABLE] = { "unreachable", "failed", "a source could not be read" },
};

const char *
fate_name(Fate fate)
{
	return fates[fate].name;
}

Fate
fate_from_name(const char *name)
{
	for (Fate fate = 0; fate < FATES; fate++)
		if (g_strcmp0(name, fates[fate].name) == 0)
			return fate;
	return FATE_NONE;
}

const char *
fate_outcome(Fate fate)
{
	return fates[fate].outcome;
}

const char *
fate_reason(Fate fate)
{
	return fates[fate].reason;
}

Time
cursor_next(const Cursor *cursor)
{
	return schedule_next(&cursor->schedule, cursor->done);
}

/* Moves the cursor past the slots up to now. */
static Slots
advance(Cursor *cursor, Fate fate, Time now)
{
	/* Undo a rewind once the clock is back where it was: it was right after all. */
	if (cursor->ahead && now >= cursor->ahead) {
		cursor->done = MAX(cursor->done, cursor->ahead);
		cursor->ahead = 0;
	}
	Slots slots = { .fate = fate, .first = cursor_next(cursor) };
	slots.count = schedule_count(&cursor->schedule, cursor->done, now, &slots.last);
	if (slots.count)
		cursor->done = slots.last;
	return slots;
}

Plan
plan_due(Cursor *cursor, const Circumstances *circumstances, Time now)
{
	if (cursor->hold)
		return (Plan){ .passed = advance(cursor, cursor->hold, now) };

	Slots all = advance(cursor, FATE_MISSED, now);
	if (!all.count || (!circumstances->catch_up && now - all.last > PLAN_GRACE))
		return (Plan){ .passed = all };

	Fate fate = circumstances->obstacle ? circumstances->obstacle : FATE_FIRED;
	Plan plan = {
		.passed = { circumstances->catch_up ? FATE_CAUGHT_UP : FATE_MISSED,
		    all.first, 0, all.count - 1 },
		.latest = { fate, all.last, all.last, 1 },
	};
	schedule_count(&cursor->schedule, all.first - 1, all.last - 1, &plan.passed.last);
	return plan;
}

Slots
plan_hold(Cursor *cursor, Fate hold, Time now)
{
	/* While an editor saves, a file may be gone or half there; that costs no slot. */
	Time until = cursor->hold == FATE_PAUSED ? now : now - PLAN_GRACE;
	Slots slots = { 0 };
	if (cursor->hold && cursor->hold != hold)
		slots = advance(cursor, cursor->hold, until);
	cursor->hold = hold;
	return slots;
}

Plan
plan_reschedule(Cursor *cursor, const Schedule *schedule, Time written, Time now)
{
	if (schedule_equal(&cursor->schedule, schedule))
		return (Plan){ 0 };
	Fate fate = cursor->hold ? cursor->hold : FATE_RESCHEDULED;
	Plan plan = { .passed = advance(cursor, fate, now) };
	cursor->schedule = *schedule;
	cursor->done = MAX(cursor->done, now);
	if (schedule->kind == SCHEDULE_AT) {
		cursor->done = MIN(written, now);
		cursor->ahead = 0;
		if (schedule->at <= cursor->done)
			plan.latest = (Slots){ FATE_PAST, schedule->at, schedule->at, 1 };
	}
	return plan;
}

bool
cursor_rewind(Cursor *cursor, Time now)
{
	bool spent = !cursor_next(cursor);
	if (spent || cursor->done - now <= PLAN_CORRECTION)
		return false;
	cursor->ahead = cursor->done;
	cursor->done = now;
	return true;
}
