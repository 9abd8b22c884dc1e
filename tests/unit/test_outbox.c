#include "unit.h"

#include "outbox/rules.h"
#include "outbox/split.h"

static Config *
given_rules(const char *outbox)
{
	g_autofree char *text =
	    g_strdup_printf("timezone: Europe/Berlin\noutbox: {%s}\n", outbox);
	Config *config = config_parse(text, NULL);
	assert_true(rules_check(config, NULL));
	return config;
}

/* NULL for expected is "never". */
static void
assert_rule(Time (*rule)(const Config *, Time), const char *outbox, const char *now,
    const char *expected)
{
	g_autoptr(Config) config = given_rules(outbox);
	Time time = 0;
	assert_true(time_parse(now, config->zone, &time, NULL));
	Time result = rule(config, time);
	g_autofree char *actual =
	    result ? time_format_as(result, config->zone, "%F %R") : NULL;
	assert_string_equal(actual ?: "never", expected ?: "never");
}

TEST(quiet_hours_include_their_start_and_not_their_end)
{
	const char *night = "quiet: 22:00-07:00", *noon = "quiet: 12:00-14:00";
	assert_rule(rules_quiet_until, night, "2027-03-01 21:59", NULL);
	assert_rule(rules_quiet_until, night, "2027-03-01 22:00", "2027-03-02 07:00");
	assert_rule(rules_quiet_until, night, "2027-03-02 06:59", "2027-03-02 07:00");
	assert_rule(rules_quiet_until, night, "2027-03-02 07:00", NULL);
	assert_rule(rules_quiet_until, noon, "2027-03-02 13:00", "2027-03-02 14:00");
	assert_rule(rules_quiet_until, noon, "2027-03-02 23:00", NULL);
	assert_rule(rules_quiet_until, "", "2027-03-02 03:00", NULL);
}

TEST(quiet_hours_are_read_as_people_write_them)
{
	static const char *const spellings[] = { "quiet: 22:00 - 7:00",
		"quiet: 22:00–07:00", "quiet: 10pm to 7am", "Quiet: 10:00 PM-7:00 AM" };
	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
		assert_rule(rules_quiet_until, spellings[i], "2027-03-01 23:00",
		    "2027-03-02 07:00");
	assert_rule(rules_quiet_until, "quiet: 22:00-24:00", "2027-03-01 23:00",
	    "2027-03-02 00:00");
}

TEST(quiet_hours_end_by_the_wall_clock_when_it_changes)
{
	const char *night = "quiet: 22:00-07:00";
	assert_rule(rules_quiet_until, night, "2027-03-27 23:00", "2027-03-28 07:00");
	assert_rule(rules_quiet_until, night, "2027-10-30 23:00", "2027-10-31 07:00");
	assert_rule(rules_quiet_until, "quiet: 22:00-02:30", "2027-03-27 23:00",
	    "2027-03-28 03:30");
}

TEST(digest_is_due_at_the_next_of_its_hours)
{
	const char *twice = "digest: ['18:00', '8:00']";
	assert_rule(rules_next_digest, "", "2027-03-01 09:00", "2027-03-01 18:00");
	assert_rule(rules_next_digest, twice, "2027-03-01 07:00", "2027-03-01 08:00");
	assert_rule(rules_next_digest, twice, "2027-03-01 18:00", "2027-03-02 08:00");
}

TEST(topic_lasts_the_day_and_the_night_but_spares_a_daily_timer)
{
	assert_rule(rules_topic_until, "", "2027-03-01 00:10", "2027-03-02 00:00");
	assert_rule(rules_topic_until, "", "2027-03-01 23:50", "2027-03-02 21:50");
	assert_rule(rules_topic_until, "", "2027-03-27 08:00", "2027-03-28 07:00");
}

static void
assert_split(const char *text, size_t room, const char *expected)
{
	bool whole = false;
	g_autoptr(GPtrArray) parts = split_text(text, room, weigh_utf16, &whole);
	g_ptr_array_add(parts, NULL);
	g_autofree char *joined = g_strjoinv("|", (char **)parts->pdata);
	assert_string_equal(joined, expected);
	assert_true(whole);
}

TEST(split_prefers_a_line_then_a_word_and_keeps_characters_whole)
{
	assert_split("just fits", 9, "just fits");
	assert_split("one two\nab cd ef", 12, "one two\n|ab cd ef");
	assert_split("a\none two three", 12, "a\none two |three");
	assert_split("😀😀😀", 5, "😀😀|😀");
}

TEST(split_stops_at_its_last_part)
{
	g_autofree char *text = g_strnfill(MAX_PARTS * 10 + 1, 'x');
	bool whole = true;
	g_autoptr(GPtrArray) parts = split_text(text, 10, weigh_utf16, &whole);
	assert_int_equal(parts->len, MAX_PARTS);
	assert_false(whole);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quiet_hours_include_their_start_and_not_their_end),
		cmocka_unit_test(quiet_hours_are_read_as_people_write_them),
		cmocka_unit_test(quiet_hours_end_by_the_wall_clock_when_it_changes),
		cmocka_unit_test(digest_is_due_at_the_next_of_its_hours),
		cmocka_unit_test(
		    topic_lasts_the_day_and_the_night_but_spares_a_daily_timer),
		cmocka_unit_test(
		    split_prefers_a_line_then_a_word_and_keeps_characters_whole),
		cmocka_unit_test(split_stops_at_its_last_part),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
