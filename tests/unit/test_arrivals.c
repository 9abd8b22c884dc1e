#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "inbox/arrivals.h"
#include "unit.h"

#define FLOOD 3000

static void
on_arrival(const char *name, void *count)
{
	assert_int_equal(strtol(name, NULL, 10), (*(int *)count)++);
}

static void
deliver(const Scratch *scratch, int number)
{
	g_autofree char *path = g_strdup_printf("new/%d", number);
	given_file(scratch, "tmp/draft", "Hello.\n");
	assert_int_equal(renameat(scratch->fd, "tmp/draft", scratch->fd, path), 0);
}

TEST(a_flood_is_taken_in_order_and_leaves_the_loop_its_turns)
{
	g_autoptr(Scratch) scratch = scratch_new();
	Watch *watch = watch_new(scratch->path, NULL);
	int count = 0;
	given_file(scratch, "new/.keep", "");
	Arrivals *arrivals = arrivals_new(watch, scratch->fd, "new", on_arrival, &count);
	for (int i = 0; i < FLOOD; i++)
		deliver(scratch, i);

	watch_drain(watch);
	assert_in_range(count, 1, FLOOD / 10);
	while (arrivals_are_due(arrivals)) {
		int before = count;
		g_main_context_iteration(NULL, TRUE);
		assert_in_range(count - before, 0, FLOOD / 10);
	}
	assert_int_equal(count, FLOOD);

	deliver(scratch, FLOOD);
	watch_drain(watch);
	assert_int_equal(count, FLOOD + 1);
	arrivals_free(arrivals);
	watch_free(watch);
}

int
main(void)
{
	(void)signal(SIGIO, SIG_IGN);
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_flood_is_taken_in_order_and_leaves_the_loop_its_turns),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
