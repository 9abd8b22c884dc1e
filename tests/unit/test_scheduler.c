#include "daemon.h"
#include "daemon/events/events.h"
#include "state/thread_row.h"

#define MINUTES(count) ((count)*G_TIME_SPAN_MINUTE)

/* Rows as they are on disk. LATER is ten minutes after START. */
#define LATER "1893499800000000"
#define WAKE_LATER "'wake/00" LATER "/a': 'a'"
#define THREAD(name, fields) "'thread/" name "': {" fields ", 'name': '" name "'}"
#define EVENT(thread)                                                                    \
	"'event/" thread "/1': {'uid': '1', 'thread': '" thread "', 'text': 'x'}"
#define PAUSED "'paused/desk': {}"

#define WAITING THREAD("a", "'state': 'waiting_event', 'until': " LATER) "," WAKE_LATER
#define RETRYING                                                                         \
	THREAD("a",                                                                      \
	    "'state': 'retry_scheduled', 'interrupted': true, 'not_before': " LATER)     \
	"," WAKE_LATER
#define AT_LIMIT THREAD("a", "'state': 'waiting_approval', 'hold': 'run/a'")

static void
assert_state(const Desk *desk, const char *thread, State state, const char *what)
{
	g_autoptr(ThreadRow) row = thread_row_load(desk->table, thread);
	if (row->state != state)
		fail_msg("%s: %s is %s, not %s", what, thread, state_name(row->state),
		    state_name(state));
}

TEST(scheduler_queues_a_thread_by_what_woke_it)
{
	static const struct {
		const char *what, *rows;
		Event event;
		State state;
		Rank rank;
	} cases[] = {
		{ "the owner", "{" PAUSED "}", { .message = true }, STATE_QUEUED,
		    RANK_OWNER },
		{ "a stranger", "{" PAUSED "}", { .message = true, .tainted = true },
		    STATE_QUEUED, RANK_NORMAL },
		{ "an alarm", "{" PAUSED "}", { .priority = PRIORITY_HIGH }, STATE_QUEUED,
		    RANK_HIGH },
		{ "a trifle", "{" PAUSED "}", { .priority = PRIORITY_LOW }, STATE_QUEUED,
		    RANK_LOW },
		{ "a trifle after the owner",
		    "{" PAUSED "," THREAD("a", "'state': 'queued'") "}",
		    { .priority = PRIORITY_LOW }, STATE_QUEUED, RANK_OWNER },
		{ "the owner after a trifle",
		    "{" PAUSED "," THREAD("a", "'state': 'queued', 'rank': 3") "}",
		    { .message = true }, STATE_QUEUED, RANK_OWNER },
		{ "an event in a wait", "{" PAUSED "," WAITING "}", { 0 }, STATE_QUEUED,
		    RANK_NORMAL },
		{ "an event before a retry", "{" PAUSED "," RETRYING "}", { 0 },
		    STATE_RETRY_SCHEDULED, RANK_OWNER },
		{ "the owner before a retry", "{" PAUSED "," RETRYING "}",
		    { .message = true }, STATE_QUEUED, RANK_OWNER },
		{ "an event at a limit", "{" PAUSED "," AT_LIMIT "}", { 0 },
		    STATE_WAITING_APPROVAL, RANK_OWNER },
		{ "the owner at a limit", "{" PAUSED "," AT_LIMIT "}",
		    { .message = true }, STATE_QUEUED, RANK_OWNER },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(TestDaemon) daemon = test_daemon_new();
		Desk *desk = test_daemon_open(daemon, cases[i].rows);
		Event event = cases[i].event;
		event.thread = "a";
		event.text = "x";
		assert_true(events_accept(desk, &event));
		assert_state(desk, "a", cases[i].state, cases[i].what);
		g_autoptr(ThreadRow) row = thread_row_load(desk->table, "a");
		if (row->rank != cases[i].rank)
			fail_msg("%s: rank %d", cases[i].what, (int)row->rank);
	}
}

TEST(scheduler_wakes_a_thread_at_its_time_and_not_before)
{
	static const struct {
		const char *what, *rows;
		GTimeSpan after;
		State state;
	} cases[] = {
		{ "a wait, early", "{" WAITING "}", MINUTES(10) - 1,
		    STATE_WAITING_EVENT },
		{ "a wait, on time", "{" WAITING "}", MINUTES(10), STATE_RUNNING },
		{ "a wait, overslept", "{" WAITING "}", 400 * G_TIME_SPAN_DAY,
		    STATE_RUNNING },
		{ "a wait, paused", "{" PAUSED "," WAITING "}", MINUTES(10),
		    STATE_QUEUED },
		{ "a retry, early", "{" RETRYING "," EVENT("a") "}", MINUTES(10) - 1,
		    STATE_RETRY_SCHEDULED },
		{ "a retry, on time", "{" RETRYING "," EVENT("a") "}", MINUTES(10),
		    STATE_RUNNING },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(TestDaemon) daemon = test_daemon_new();
		Desk *desk = test_daemon_open(daemon, cases[i].rows);
		settle(desk);
		wall_clock_set(desk->clock, START + cases[i].after);
		settle(desk);
		assert_state(desk, "a", cases[i].state, cases[i].what);
	}
}

TEST(scheduler_starts_the_most_urgent_thread_and_then_the_oldest)
{
#define TWO(a, b)                                                                        \
	THREAD("a", "'state': 'queued', " a)                                             \
	"," THREAD("b", "'state': 'queued', " b) "," EVENT("a") "," EVENT("b")
	static const struct {
		const char *what, *rows, *first, *second;
	} cases[] = {
		{ "by rank",
		    "{" TWO("'rank': 2, 'since': 1", "'rank': 1, 'since': 2") "}", "b",
		    "a" },
		{ "by age", "{" TWO("'rank': 2, 'since': 2", "'rank': 2, 'since': 1") "}",
		    "b", "a" },
		{ "past a pause",
		    "{'paused/thread/a': {}, " TWO("'rank': 1", "'rank': 3") "}", "b",
		    "a" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(TestDaemon) daemon = test_daemon_new();
		Desk *desk = test_daemon_open(daemon, cases[i].rows);
		settle(desk);
		assert_state(desk, cases[i].first, STATE_RUNNING, cases[i].what);
		assert_state(desk, cases[i].second, STATE_QUEUED, cases[i].what);
	}
}

TEST(scheduler_counts_a_crash_against_a_thread_only_if_it_ran_alone)
{
#define CRASHED(name, count)                                                             \
	THREAD(name, "'state': 'running', 'suspected': " count ", 'crashes': " count)
	static const struct {
		const char *what, *rows;
		State state;
		const char *counts;
	} cases[] = {
		{ "alone", "{" PAUSED "," CRASHED("a", "0") "}", STATE_QUEUED, "1 1" },
		{ "in company",
		    "{" PAUSED "," CRASHED("a", "3") "," CRASHED("b", "0") "}",
		    STATE_QUEUED, "4 3" },
		{ "a third time", "{" PAUSED "," CRASHED("a", "2") "}", STATE_QUEUED,
		    "3 3" },
		{ "a fourth time", "{" PAUSED "," CRASHED("a", "3") "}", STATE_NEW,
		    "0 0" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(TestDaemon) daemon = test_daemon_new();
		Desk *desk = test_daemon_open(daemon, cases[i].rows);
		assert_state(desk, "a", cases[i].state, cases[i].what);
		g_autoptr(json_t) row = table_get(desk->table, "thread/a");
		g_autofree char *counts = g_strdup_printf("%d %d",
		    (int)field_int(row, "suspected"), (int)field_int(row, "crashes"));
		assert_string_equal(counts, cases[i].counts);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(scheduler_queues_a_thread_by_what_woke_it),
		cmocka_unit_test(scheduler_wakes_a_thread_at_its_time_and_not_before),
		cmocka_unit_test(
		    scheduler_starts_the_most_urgent_thread_and_then_the_oldest),
		cmocka_unit_test(
		    scheduler_counts_a_crash_against_a_thread_only_if_it_ran_alone),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
