#include <stdlib.h>
#include <time.h>

#include "timers/describe.h"
#include "unit.h"

#define SECOND G_TIME_SPAN_SECOND

static Schedule
given_cron(const char *text, GTimeZone *zone)
{
	Schedule schedule = { .kind = SCHEDULE_CRON, .zone = zone };
	g_autoptr(GError) err = NULL;
	if (!cron_parse(text, &schedule.cron, &err))
		fail_msg("%s: %s", text, err->message);
	return schedule;
}

static Time
given_time(const char *text)
{
	Time time = 0;
	assert_true(time_parse(text, NULL, &time, NULL));
	return time;
}

/* The slots that follow a time, with their offsets. */
static void
assert_slots(const char *cron, const char *zone_name, const char *from, const char *slots)
{
	g_autoptr(GTimeZone) zone = zone_find(zone_name, NULL);
	Schedule schedule = given_cron(cron, zone);
	g_auto(GStrv) expected = g_strsplit(slots, ", ", -1);
	Time slot = given_time(from);
	for (char **want = expected; *want; want++) {
		slot = schedule_next(&schedule, slot);
		g_autofree char *got = time_format_as(slot, zone, "%F %R%z");
		assert_string_equal(got, *want);
	}
}

TEST(cron_runs_skipped_time_once_after_spring_forward)
{
	assert_slots("15,30 2 * * *", "America/New_York", "2027-03-13 12:00Z",
	    "2027-03-14 03:00-0400, 2027-03-15 02:15-0400");
}

TEST(cron_runs_the_first_of_a_repeated_time)
{
	assert_slots("30 1 * * *", "America/New_York", "2027-11-06 12:00Z",
	    "2027-11-07 01:30-0400, 2027-11-08 01:30-0500");
}

TEST(cron_with_a_star_follows_the_clock)
{
	assert_slots("30 * * * *", "America/New_York", "2027-11-07 05:00Z",
	    "2027-11-07 01:30-0400, 2027-11-07 01:30-0500, 2027-11-07 02:30-0500");
	assert_slots("*/30 2 * * *", "America/New_York", "2027-03-13 12:00Z",
	    "2027-03-15 02:00-0400");
}

TEST(cron_takes_day_or_weekday_unless_one_has_a_star)
{
	assert_slots("0 0 13 * fri", "UTC", "2027-01-09 00:00Z",
	    "2027-01-13 00:00+0000, 2027-01-15 00:00+0000");
	assert_slots("0 0 */2 * fri", "UTC", "2027-01-02 00:00Z",
	    "2027-01-15 00:00+0000, 2027-01-29 00:00+0000");
	assert_slots(
	    "0 0 29 feb */7", "UTC", "2089-01-01 00:00Z", "2128-02-29 00:00+0000");
}

TEST(cron_counts_days_within_the_month)
{
	assert_slots("0 9 * * 1#2", "UTC", "2027-01-12 00:00Z",
	    "2027-02-08 09:00+0000, 2027-03-08 09:00+0000, 2027-04-12 09:00+0000");
	assert_slots("0 18 L * *", "UTC", "2028-01-01 00:00Z",
	    "2028-01-31 18:00+0000, 2028-02-29 18:00+0000");
	assert_slots("0 18 15,lw * *", "UTC", "2027-01-01 00:00Z",
	    "2027-01-15 18:00+0000, 2027-01-29 18:00+0000, 2027-02-15 18:00+0000, 2027-02-26 18:00+0000");
	assert_slots("0 0 * * 5L,sun#5 # rare", "UTC", "2027-01-01 00:00Z",
	    "2027-01-29 00:00+0000, 2027-01-31 00:00+0000, 2027-02-26 00:00+0000");
}

TEST(cron_reads_every_spelling_alike)
{
	static const char *const pairs[][2] = {
		{ "@Daily", "0 0 * * *" },
		{ "@hourly # on the hour", "0 * * * *" },
		{ " 00\t08  * * MON-Friday # work", "0 8 * * 1,2,3,4,5" },
		{ "0 8 * * sat-sun", "0 8 * * 0,6" },
		{ "0 8 * * 7", "0 8 * * sun" },
		{ "5/20 8-12/2 * jan-mar *", "5,25,45 8,10,12 * 1-3 *" },
	};
	g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
	for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
		Schedule a = given_cron(pairs[i][0], utc),
		         b = given_cron(pairs[i][1], utc);
		assert_true(schedule_equal(&a, &b));
	}
}

TEST(cron_says_what_is_wrong)
{
	static const char *const cases[][2] = {
		{ "0 25 * * *", "hour 25 is not in 0-23" },
		{ "0 0 0 * *", "day 0 is not in 1-31" },
		{ "0 8 * *", "not 4" },
		{ "0 0 8 * * *", "not 6" },
		{ "*/90 * * * *", "use every:" },
		{ "*/0 * * * *", "step '0'" },
		{ "0 22-6 * * *", "runs backwards" },
		{ "0,,5 * * * *", "minute ''" },
		{ "0 8 * * funday", "weekday funday" },
		{ "@reboot", "@daily" },
		{ "0 9 * * 1#6", "not in 1-5" },
		{ "0 9 * * 1#work", "a comment needs a space" },
		{ "0 9 * * 1 #2", "not 6" },
		{ "0 9 * * 1-5#2", "# follows one weekday" },
		{ "0 9 * * 1-5L", "L follows one weekday" },
		{ "0 9 1#2 * *", "day 1#2" },
		{ "0 9 15W * *", "day 15W" },
		{ "0 9 L-2 * *", "day L" },
		{ "0 9 ? * mon", "day ?" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) err = NULL;
		assert_false(cron_parse(cases[i][0], &(Cron){ 0 }, &err));
		assert_contains(err->message, cases[i][1]);
	}
}

TEST(cron_is_said_in_words)
{
	static const char *const cases[][2] = {
		{ "0 8 * * mon-fri", "at 08:00 on Monday to Friday" },
		{ "30 8,17 * * *", "at 08:30 and 17:30 every day" },
		{ "* * * * *", "every minute" },
		{ "*/15 9-17 * * *", "every 15 minutes of hours 9 to 17" },
		{ "@hourly", "at minute 0 of every hour" },
		{ "5 */2 * * *", "at minute 5, every 2 hours" },
		{ "*/25 * * * *", "at minutes 0, 25 and 50 of every hour" },
		{ "@yearly", "at 00:00 on day 1 of January" },
		{ "0 9 1,15 * mon",
		    "at 09:00 on days 1 and 15 of the month and on Monday" },
		{ "0 9 1-7 * */7",
		    "at 09:00 on days 1 to 7 of the month if it is a Sunday" },
		{ "0 9 1-31 * mon", "at 09:00 every day" },
		{ "0 9 * * 1#2", "at 09:00 on the second Monday of the month" },
		{ "0 9 * dec 5L", "at 09:00 on the last Friday in December" },
		{ "0 9 L * *", "at 09:00 on the last day of the month" },
		{ "0 9 15,LW * *",
		    "at 09:00 on day 15 and the last working day of the month" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		Schedule schedule = given_cron(cases[i][0], NULL);
		g_autofree char *words = schedule_describe(&schedule);
		assert_string_equal(words, cases[i][1]);
	}
}

TEST(schedule_finds_the_last_slot_of_decades_at_once)
{
	g_autoptr(GTimeZone) zone = zone_find("Europe/Berlin", NULL);
	Time until = given_time("2027-01-01 00:00:30Z"), last = 0;
	Schedule cron = given_cron("* * * * *", zone);
	Schedule every = { .kind = SCHEDULE_EVERY, .every = 60 * SECOND };
	assert_int_equal(schedule_count(&cron, 0, until, &last), until / every.every);
	assert_int_equal(last, until - 30 * SECOND);
	assert_int_equal(schedule_count(&every, 0, until + every.every, &last),
	    until / every.every + 1);
	assert_int_equal(last, until + 30 * SECOND);
}

/*
 * The oracle is a cron daemon of the old kind. It wakes each minute and looks at
 * the C library's clock, which shares no code with GLib's.
 */

static const char *const crons[] = { "30 2 * * *", "30 1 * * *", "0 0 * * *",
	"45 23 * * sat", "0,30 0-3 * * *", "*/20 * * * *", "15 */2 * * sun",
	"*/30 2 * * *", "0 2 25-31 3,10 fri", "10 1,2 */2 * 0-5", "0 12 29 2 *" };

static bool
oracle_matches(const Cron *cron, const struct tm *wall)
{
	bool day = cron_has(cron, CRON_DAY, wall->tm_mday);
	bool weekday = cron_has(cron, CRON_WEEKDAY, wall->tm_wday);
	return cron_has(cron, CRON_MINUTE, wall->tm_min) &&
	    cron_has(cron, CRON_HOUR, wall->tm_hour) &&
	    cron_has(cron, CRON_MONTH, wall->tm_mon + 1) &&
	    (cron->either ? day || weekday : day && weekday);
}

/* A fixed job runs for the minutes that the clock has not shown before. */
static bool
oracle_fires(const Cron *cron, const struct tm *now, time_t wall, time_t highest)
{
	if (!cron->fixed || wall == highest + 60)
		return oracle_matches(cron, now);
	struct tm skipped;
	for (time_t minute = highest + 60; minute <= wall; minute += 60)
		if (oracle_matches(cron, gmtime_r(&minute, &skipped)))
			return true;
	return false;
}

static void
assert_year_agrees(const char *name, int year)
{
	g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(name);
	assert_non_null(zone);
	setenv("TZ", name, 1);
	tzset();
	time_t start = timegm(&(struct tm){ .tm_year = year - 1900, .tm_mday = 1 });
	Schedule schedules[G_N_ELEMENTS(crons)];
	Time next[G_N_ELEMENTS(crons)];
	for (size_t i = 0; i < G_N_ELEMENTS(crons); i++) {
		schedules[i] = given_cron(crons[i], zone);
		next[i] = schedule_next(&schedules[i], start * SECOND);
	}

	struct tm now;
	time_t highest = start + localtime_r(&start, &now)->tm_gmtoff;
	for (time_t time = start + 60; time < start + (time_t)366 * 86400; time += 60) {
		time_t wall = time + localtime_r(&time, &now)->tm_gmtoff;
		for (size_t i = 0; i < G_N_ELEMENTS(crons); i++) {
			bool fires =
			    oracle_fires(&schedules[i].cron, &now, wall, highest);
			if (fires != (next[i] == time * SECOND))
				fail_msg("%s in %s, at %s: the oracle %s", crons[i], name,
				    time_format(time * SECOND, NULL),
				    fires ? "fires" : "does not fire");
			if (fires)
				next[i] = schedule_next(&schedules[i], next[i]);
		}
		highest = MAX(highest, wall);
	}
}

/* Changes at midnight, by half an hour and by two, at hour -1 and 26, and "negative"
 * ones. */
static const char *const odd_zones[] = { "America/New_York", "Europe/Dublin",
	"Australia/Lord_Howe", "America/Santiago", "America/Havana", "America/Nuuk",
	"Asia/Jerusalem", "Africa/Cairo", "Pacific/Chatham", "Antarctica/Troll",
	"Africa/Casablanca", "Asia/Kathmandu" };

TEST(cron_agrees_with_the_oracle_minute_by_minute)
{
	for (size_t i = 0; i < G_N_ELEMENTS(odd_zones); i++)
		assert_year_agrees(odd_zones[i], 2028);
	assert_year_agrees("Pacific/Apia", 2011); /* which had no 30 December */
}

/*
 * A zone's file lists changes up to 2037 at most, and gives a rule for the rest.
 * GLib 2.74 misreads Dublin's, whose "summer time" is in winter.
 */
TEST(cron_agrees_with_the_oracle_where_zones_follow_their_rule)
{
	for (size_t i = 0; i < G_N_ELEMENTS(odd_zones); i++)
		if (!g_str_equal(odd_zones[i], "Europe/Dublin"))
			assert_year_agrees(odd_zones[i], 2040);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cron_runs_skipped_time_once_after_spring_forward),
		cmocka_unit_test(cron_runs_the_first_of_a_repeated_time),
		cmocka_unit_test(cron_with_a_star_follows_the_clock),
		cmocka_unit_test(cron_takes_day_or_weekday_unless_one_has_a_star),
		cmocka_unit_test(cron_counts_days_within_the_month),
		cmocka_unit_test(cron_reads_every_spelling_alike),
		cmocka_unit_test(cron_says_what_is_wrong),
		cmocka_unit_test(cron_is_said_in_words),
		cmocka_unit_test(schedule_finds_the_last_slot_of_decades_at_once),
		cmocka_unit_test(cron_agrees_with_the_oracle_minute_by_minute),
		cmocka_unit_test(
		    cron_agrees_with_the_oracle_where_zones_follow_their_rule),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
