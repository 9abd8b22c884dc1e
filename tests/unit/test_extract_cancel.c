#include "unit.h"

#include "extract/extract.h"

static void
count(G_GNUC_UNUSED const Extracted *result, void *calls)
{
	++*(int *)calls;
}

TEST(extract_calls_back_only_for_what_was_not_cancelled)
{
	g_autoptr(GBytes) page = g_bytes_new_static("<p>Hi", 5);
	int cancelled = 0, finished = 0;
	extract_cancel(extract_start(
	    &(ExtractRequest){ .bytes = page, .done = count, .data = &cancelled }));
	extract_start(
	    &(ExtractRequest){ .bytes = page, .done = count, .data = &finished });
	while (!finished)
		g_main_context_iteration(NULL, TRUE);
	assert_int_equal(cancelled, 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(extract_calls_back_only_for_what_was_not_cancelled),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
