#include "timers/plan.h"
#include "timers/timer.h"
#include "unit.h"

#define SECOND G_TIME_SPAN_SECOND
#define MINUTE G_TIME_SPAN_MINUTE
#define HOUR G_TIME_SPAN_HOUR
#define DAY G_TIME_SPAN_DAY
#define START (1798761600 * SECOND) /* 2027 */

static const Circumstances usual = { .catch_up = true };

static Cursor
given_hourly(void)
{
	return (Cursor){ { .kind = SCHEDULE_EVERY, .every = HOUR, .at = START }, START, 0,
		0 };
}

static void
assert_slots(Slots slots, Fate fate, gint64 count, Time last)
{
	assert_int_equal(slots.count, count);
	assert_string_equal(fate_name(slots.fate), fate_name(fate));
	assert_int_equal(slots.last, last);
}

TEST(schedule_shows_its_shortest_gap_when_its_day_is_nearly_over)
{
	g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
	Schedule schedule = { .kind = SCHEDULE_CRON, .zone = utc };
	assert_true(cron_parse("* 9 * * fri", &schedule.cron, NULL));
	Time before_its_last_slot = START + 9 * HOUR + 58 * MINUTE + 30 * SECOND;
	assert_int_equal(schedule_shortest_gap(&schedule, before_its_last_slot), MINUTE);
}

TEST(plan_fires_once_for_all_that_were_missed)
{
	Cursor cursor = given_hourly();
	Plan plan = plan_due(&cursor, &usual, START + 3 * DAY + 30 * MINUTE);
	assert_slots(plan.passed, FATE_CAUGHT_UP, 71, START + 71 * HOUR);
	assert_slots(plan.latest, FATE_FIRED, 1, START + 72 * HOUR);
}

TEST(plan_without_catch_up_fires_only_on_time)
{
	Cursor cursor = given_hourly();
	Plan late = plan_due(&cursor, &(Circumstances){ 0 }, START + 150 * MINUTE);
	assert_slots(late.passed, FATE_MISSED, 2, START + 2 * HOUR);
	assert_int_equal(late.latest.count, 0);
	Plan punctual = plan_due(&cursor, &(Circumstances){ 0 }, START + 181 * MINUTE);
	assert_slots(punctual.latest, FATE_FIRED, 1, START + 3 * HOUR);
}

TEST(plan_keeps_a_slot_that_falls_while_an_editor_saves)
{
	Cursor cursor = given_hourly();
	plan_hold(&cursor, FATE_REMOVED, START + HOUR - SECOND);
	plan_hold(&cursor, FATE_NONE, START + HOUR + SECOND);
	Plan plan = plan_due(&cursor, &usual, START + HOUR + SECOND);
	assert_slots(plan.latest, FATE_FIRED, 1, START + HOUR);
}

TEST(plan_survives_a_clock_that_was_years_ahead)
{
	Cursor cursor = given_hourly();
	plan_due(&cursor, &usual, START + 9000 * DAY);
	assert_true(cursor_rewind(&cursor, START + 90 * MINUTE));
	assert_int_equal(cursor_next(&cursor), START + 2 * HOUR);
}

TEST(plan_repeats_nothing_after_a_clock_that_was_years_behind)
{
	Cursor cursor = given_hourly();
	plan_due(&cursor, &usual, START + HOUR);
	assert_true(cursor_rewind(&cursor, DAY));
	Plan plan = plan_due(&cursor, &usual, START + 90 * MINUTE);
	assert_int_equal(plan.passed.count + plan.latest.count, 0);
	assert_int_equal(cursor_next(&cursor), START + 2 * HOUR);
}

/*
 * A year of a desk's life. The planner's cursors live only as the store would
 * hold them; a crash drops the transaction in hand. What is committed is checked
 * against each timer's slots, which are counted out one by one beside it.
 */

#define TIMERS 50

typedef struct {
	json_t *stored; /* the schedule */
	Cursor cursor;
	bool catch_up;
	Time expected; /* the first slot that has no record */
} Simulated;

typedef struct {
	GRand *rand;
	Zones *zones;
	Simulated timers[TIMERS];
	Time now;
	gint64 fates[FATES];
	int crashes, steps_back;
} World;

static int
roll(World *world, int sides)
{
	return g_rand_int_range(world->rand, 0, sides);
}

static Schedule
random_schedule(World *world)
{
	static const char *const zones[] = { "UTC", "America/New_York", "Europe/Berlin",
		"Asia/Shanghai", "Australia/Lord_Howe", "America/Santiago",
		"Asia/Kathmandu", "Pacific/Chatham", "Africa/Cairo", "America/Havana" };
	static const char *const times[][2] = { { "cron", "30 2 * * *" },
		{ "cron", "30 1 * * *" }, { "cron", "@daily" }, { "cron", "@hourly" },
		{ "cron", "*/20 0-3 * * *" }, { "cron", "0 8 * * mon-fri" },
		{ "cron", "0 0 31 * sun" }, { "every", "97m" }, { "every", "1d" },
		{ "at", "2028-01-01 00:00" } };
	const char *const *time = times[roll(world, G_N_ELEMENTS(times))];
	g_autoptr(json_t) fields = json_pack("{ss ss}", time[0], time[1], "timezone",
	    zones[roll(world, G_N_ELEMENTS(zones))]);
	Schedule schedule;
	assert_true(
	    timer_read_schedule(fields, world->zones, world->now, &schedule, NULL));
	return schedule;
}

/* The record must begin with the first slot that has none, and skip no slot. */
static void
account(World *world, Simulated *timer, Slots slots)
{
	for (gint64 i = 0; i < slots.count; i++) {
		assert_true(i > 0 || slots.first == timer->expected);
		assert_true(i < slots.count - 1 || slots.last == timer->expected);
		assert_in_range(timer->expected, START, world->now);
		timer->expected = schedule_next(&timer->cursor.schedule, timer->expected);
	}
	world->fates[slots.fate] += slots.count;
}

static void
edit(World *world, Simulated *timer)
{
	Schedule schedule = random_schedule(world);
	if (schedule_equal(&schedule, &timer->cursor.schedule) ||
	    (schedule.kind == SCHEDULE_AT && schedule.at <= world->now))
		return;
	Cursor cursor = timer->cursor;
	account(world, timer,
	    plan_reschedule(&cursor, &schedule, world->now, world->now).passed);
	assert_true(!timer->expected || timer->expected > world->now);
	json_decref(timer->stored);
	timer->stored = schedule_to_json(&schedule);
	timer->cursor = cursor;
	timer->expected = cursor_next(&cursor);
}

static void
wake(World *world, Simulated *timer)
{
	Cursor cursor = timer->cursor;
	cursor.schedule = schedule_from_json(timer->stored, world->zones);
	Circumstances circumstances = { timer->catch_up,
		roll(world, 20) ? FATE_NONE : FATE_OVERLAP };
	Plan plan = plan_due(&cursor, &circumstances, world->now);
	if (roll(world, 50) == 0) {
		world->crashes++;
		return;
	}
	account(world, timer, plan.passed);
	account(world, timer, plan.latest);
	assert_true(!timer->expected || timer->expected > world->now);
	timer->cursor = cursor;
}

static void
disturb(World *world)
{
	Simulated *timer = &world->timers[roll(world, TIMERS)];
	int dice = roll(world, 4000);
	if (dice == 0) {
		world->now += roll(world, 4 * 86400) * SECOND;
	} else if (dice < 20) {
		world->now += roll(world, 7200) * SECOND;
	} else if (dice < 30) {
		world->now -= roll(world, dice == 20 ? 86400 : 7200) * SECOND;
		world->steps_back++;
	} else if (dice < 40) {
		edit(world, timer);
	} else if (dice < 80) {
		Fate hold = roll(world, 5) ? FATE_NONE : FATE_PAUSED + roll(world, 3);
		account(world, timer, plan_hold(&timer->cursor, hold, world->now));
	}
}

static void
live_a_year(World *world)
{
	while (world->now < START + 366 * DAY) {
		Time alarm = world->now + HOUR;
		for (Simulated *timer = world->timers; timer < world->timers + TIMERS;
		     timer++) {
			if (!timer->cursor.hold && timer->expected &&
			    timer->expected <= world->now + MINUTE)
				wake(world, timer);
			if (!timer->cursor.hold && timer->expected)
				alarm = MIN(alarm, timer->expected);
		}
		world->now = MAX(alarm, world->now) + roll(world, SECOND);
		disturb(world);
	}
}

TEST(plan_accounts_for_every_slot_of_a_troubled_year_exactly_once)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(2027);
	g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
	g_autoptr(Zones) zones = zones_new(utc);
	World world = { .rand = rand, .zones = zones, .now = START + DAY };
	for (int i = 0; i < TIMERS; i++) {
		world.timers[i].catch_up = i % 4;
		edit(&world, &world.timers[i]);
	}
	world.now += DAY;
	live_a_year(&world);

	for (Simulated *timer = world.timers; timer < world.timers + TIMERS; timer++) {
		account(&world, timer, plan_hold(&timer->cursor, FATE_NONE, world.now));
		while (timer->expected && timer->expected <= world.now)
			wake(&world, timer);
		json_decref(timer->stored);
	}
	assert_true(world.crashes > 100 && world.steps_back > 10);
	assert_true(world.fates[FATE_FIRED] > 50000);
	for (Fate fate = FATE_CAUGHT_UP; fate <= FATE_RESCHEDULED; fate++)
		assert_true(world.fates[fate] > 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
		    schedule_shows_its_shortest_gap_when_its_day_is_nearly_over),
		cmocka_unit_test(plan_fires_once_for_all_that_were_missed),
		cmocka_unit_test(plan_without_catch_up_fires_only_on_time),
		cmocka_unit_test(plan_keeps_a_slot_that_falls_while_an_editor_saves),
		cmocka_unit_test(plan_survives_a_clock_that_was_years_ahead),
		cmocka_unit_test(
		    plan_repeats_nothing_after_a_clock_that_was_years_behind),
		cmocka_unit_test(
		    plan_accounts_for_every_slot_of_a_troubled_year_exactly_once),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
