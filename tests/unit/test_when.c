#include "base/slug.h"
#include "base/when.h"
#include "unit.h"

/* It is Friday, 26 March 2027, 10:00 in Berlin. The clocks go forward on Sunday. */
static char *
read_in(const char *zone_name, const char *text, GError **err)
{
	g_autoptr(GTimeZone) zone = zone_find(zone_name, NULL);
	Time now = 0, time = 0;
	assert_true(time_parse("2027-03-26 10:00", zone, &now, NULL));
	return when_parse(text, zone, now, &time, NULL, err) ? when_format(time, zone)
	                                                     : NULL;
}

TEST(when_reads_times_as_people_write_them)
{
	static const char *const cases[][2] = {
		{ "18:00", "Fri 2027-03-26 18:00 CET" },
		{ "9:00", "Sat 2027-03-27 09:00 CET" },
		{ "at 6 P.M.", "Fri 2027-03-26 18:00 CET" },
		{ "noon", "Fri 2027-03-26 12:00 CET" },
		{ "midnight", "Sat 2027-03-27 00:00 CET" },
		{ "today 8am", "Fri 2027-03-26 08:00 CET" },
		{ "tonight at 8", "Fri 2027-03-26 20:00 CET" },
		{ "tomorrow 9am", "Sat 2027-03-27 09:00 CET" },
		{ "9:30am Tomorrow", "Sat 2027-03-27 09:30 CET" },
		{ "tomorrow morning", "Sat 2027-03-27 09:00 CET" },
		{ "tomorrow at 7", "Sat 2027-03-27 07:00 CET" },
		{ "Friday 9am", "Fri 2027-04-02 09:00 CEST" },
		{ "fri 17:00", "Fri 2027-03-26 17:00 CET" },
		{ "next Friday 17:00", "Fri 2027-04-02 17:00 CEST" },
		{ "on Monday", "Mon 2027-03-29 09:00 CEST" },
		{ "5 March 9am", "Sun 2028-03-05 09:00 CET" },
		{ "April 1st, 14:00", "Thu 2027-04-01 14:00 CEST" },
		{ "9am on 1 April", "Thu 2027-04-01 09:00 CEST" },
		{ "1 April 2027 at 9am", "Thu 2027-04-01 09:00 CEST" },
		{ "29 Feb", "Tue 2028-02-29 09:00 CET" },
		{ "2h", "Fri 2027-03-26 12:00 CET" },
		{ "in an hour", "Fri 2027-03-26 11:00 CET" },
		{ "+1 hour and 30 minutes", "Fri 2027-03-26 11:30 CET" },
		{ "1 month", "Mon 2027-04-26 10:00 CEST" },
		{ "in 2 years", "Mon 2029-03-26 10:00 CEST" },
		{ "Fri 2027-03-26 18:00 CET", "Fri 2027-03-26 18:00 CET" },
		{ "Mon 2027-03-29 09:00 CET", "Mon 2027-03-29 09:00 CEST" },
		{ "Sun 2027-10-31 02:30 CET", "Sun 2027-10-31 02:30 CET" },
		{ "Sun 2027-10-31 02:30 CEST", "Sun 2027-10-31 02:30 CEST" },
		{ "Fri 2027-03-26 18:00 UTC", "Fri 2027-03-26 19:00 CET" },
		{ "2027-03-26T18:00:00Z", "Fri 2027-03-26 19:00 CET" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *time = read_in("Europe/Berlin", cases[i][0], NULL);
		assert_string_equal(time ?: cases[i][0], cases[i][1]);
	}
	g_autofree char *numeric =
	    read_in("Asia/Kathmandu", "Sat 2027-03-27 09:00 +0545", NULL);
	assert_string_equal(numeric, "Sat 2027-03-27 09:00 +0545");
}

TEST(when_refuses_what_it_would_have_to_guess)
{
	static const char *const cases[] = { "", "9", "soon", "25:00", "tonight", "next",
		"01/03/2028", "30 Feb", "Monday 2027-03-26 18:00", "tomorrow Monday",
		"18:00 PST", "9am 10am", "tomorrow midnight", "\xff" };
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) err = NULL;
		g_autofree char *time = read_in("Europe/Berlin", cases[i], &err);
		assert_string_equal(time ?: "refused", "refused");
		assert_non_null(err);
	}
}

TEST(slug_keeps_the_telling_words)
{
	static const char *const cases[][2] = {
		{ "Remind the owner to take their pills.", "take-pills" },
		{ "Check https://example.com/a?key=x and mail ann@example.com",
		    "check-mail" },
		{ "PIN 4711", "pin" },
		{ "Donaudampfschifffahrtsgesellschaftskapitän",
		    "donaudampfschifffahrtsgesell" },
		{ "../../ 42", "none" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *slug = slug_of_text(cases[i][0]);
		assert_string_equal(slug ?: "none", cases[i][1]);
	}
}

TEST(slug_of_an_import_keeps_its_words_whole)
{
	static const char *const cases[][2] = {
		{ " PDF_tools (v2) ", "pdf-tools-v2" },
		{ "हिन्दी समाचार", "हिन्दी-समाचार" },
		{ "123456789 123456789 123456789 123456789 1234567 cut",
		    "123456789-123456789-123456789-123456789-1234567" },
		{ "../..", "none" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *slug = slug_of_import(cases[i][0]);
		assert_string_equal(slug ?: "none", cases[i][1]);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(when_reads_times_as_people_write_them),
		cmocka_unit_test(when_refuses_what_it_would_have_to_guess),
		cmocka_unit_test(slug_keeps_the_telling_words),
		cmocka_unit_test(slug_of_an_import_keeps_its_words_whole),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
