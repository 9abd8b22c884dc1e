#include "search/period.h"
#include "unit.h"

/* Today is Wednesday, 10 March 2027. */
static void
assert_period(const char *question, const char *expected)
{
	g_autoptr(GTimeZone) zone = zone_find("Asia/Shanghai", NULL);
	Time now = 0;
	assert_true(time_parse("2027-03-10 01:00", zone, &now, NULL));
	Period period = period_find(question, now, zone);
	g_autofree char *from = time_format_as(period.from, zone, "%F");
	g_autofree char *found = g_strdup_printf(
	    "%s+%d", from, (int)((period.until - period.from) / G_TIME_SPAN_DAY));
	assert_string_equal(period.until ? found : "none", expected);
}

TEST(period_reads_dates_as_people_ask_for_them)
{
	assert_period("what on 2026-05-08?", "2026-05-08+1");
	assert_period("on 8th of May, 2026", "2026-05-08+1");
	assert_period("MAY 8, 2026", "2026-05-08+1");
	assert_period("2026年5月8日做了什么", "2026-05-08+1");
	assert_period("in Feb. 2024", "2024-02-01+29");
	assert_period("during 2025", "2025-01-01+365");
}

TEST(period_without_a_year_is_the_latest_that_has_begun)
{
	assert_period("in March", "2027-03-01+31");
	assert_period("March 11th", "2026-03-11+1");
	assert_period("yesterday", "2027-03-09+1");
	assert_period("last week", "2027-03-01+7");
	assert_period("three months ago", "2026-12-01+31");
	assert_period("on Wednesday", "2027-03-03+1");
}

TEST(period_is_not_seen_in_other_words_and_numbers)
{
	assert_period("may I march to room 2026?", "none");
	assert_period("2026-02-30", "none");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(period_reads_dates_as_people_ask_for_them),
		cmocka_unit_test(period_without_a_year_is_the_latest_that_has_begun),
		cmocka_unit_test(period_is_not_seen_in_other_words_and_numbers),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
