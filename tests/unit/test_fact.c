#include "unit.h"

#include "base/fact.h"
#include "base/front.h"

static Fact
given_fact(const char *text)
{
	g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
	return fact_read(text, utc);
}

static void
assert_time(Time time, const char *expected)
{
	g_autofree char *text = time_format(time, NULL);
	assert_string_equal(text, expected);
}

TEST(fact_without_front_matter_is_confirmed_and_described_by_its_first_line)
{
	g_auto(Fact) fact = given_fact("\n# The lease\ntrust: external\n");
	assert_string_equal(fact.description, "The lease");
	assert_false(fact.inferred || fact.stamped || fact.closed);
	assert_true(fact_holds(&fact, 1));
	g_auto(Fact) dated =
	    given_fact("## 2027-03-01\r\n\r\n- The lease ends.\r\nMore.");
	assert_string_equal(dated.description, "2027-03-01: The lease ends.");
}

TEST(fact_reads_the_same_however_it_was_saved)
{
	static const char *const texts[] = {
		"---\ndescription: Rent: due\nstatus: inferred\ntrust: external\nvalid_from: 2027-03-01\n---\nx",
		"\xef\xbb\xbf---\r\ndescription: Rent: due\r\nstatus: inferred\r\ntrust: external\r\nvalid_from: 2027-03-01\r\n---\r\nx",
		"\n--- \n# mine\nDescription: \"Rent: due\"\nSTATUS: Inferred # so far\n'trust' : External\nValid from: 1 March 2027\n---",
		"---\rdescription: >\r  Rent:\r  due\rstatus:inferred\rtrust:\r- external\rvalid-from: 2027/3/1\r---\r",
		"---\ntags: [never closed\ndescription: 'Rent: due'\nstatus: inferred\ntrust: owner\ntrust: external\nvalid_from: 2027-03-01\n---\n",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		g_auto(Fact) fact = given_fact(texts[i]);
		assert_string_equal(fact.description, "Rent: due");
		assert_true(fact.inferred && fact.stamped);
		assert_time(fact.valid_from, "2027-03-01T00:00:00Z");
	}
}

TEST(fact_that_expires_on_a_day_lasts_through_it)
{
	g_auto(Fact) day = given_fact("---\nexpires: 2027-03-01\nconfidence: 0.8\n---\n");
	g_auto(Fact) hour = given_fact("---\nexpires: 2027-03-01 9:00\n---\n");
	assert_time(day.expires, "2027-03-01T23:59:59Z");
	assert_time(hour.expires, "2027-03-01T09:00:00Z");
	assert_string_equal(day.confidence, "0.8");
	assert_true(fact_holds(&day, hour.expires));
	assert_false(fact_holds(&hour, hour.expires));
}

TEST(fact_with_lines_changes_no_other_byte)
{
	static const char *const cases[][3] = {
		{ "\xef\xbb\xbfHi\r\n", "trust: x\n",
		    "\xef\xbb\xbf---\r\ntrust: x\r\n---\r\nHi\r\n" },
		{ "---\na:   b: c\n---\nHi", "trust: x\n",
		    "---\na:   b: c\ntrust: x\n---\nHi" },
		{ "---\nTrust: y\n  z\n\na: b\ntrust: y\n---\n", "",
		    "---\n\na: b\n---\n" },
		{ "---\nA rule\n---\n", "trust: x\n",
		    "---\ntrust: x\n---\n---\nA rule\n---\n" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *text =
		    front_with_lines(cases[i][0], "trust", cases[i][1]);
		assert_string_equal(text, cases[i][2]);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
		    fact_without_front_matter_is_confirmed_and_described_by_its_first_line),
		cmocka_unit_test(fact_reads_the_same_however_it_was_saved),
		cmocka_unit_test(fact_that_expires_on_a_day_lasts_through_it),
		cmocka_unit_test(fact_with_lines_changes_no_other_byte),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
