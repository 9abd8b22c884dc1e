#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/layout.h"
#include "store/publish.h"
#include "store/store.h"

/* The disk works for this many more calls, and then never again: a crash, as the store
 * sees it. */
static int calls_left;

static bool
works(void)
{
	if (calls_left-- > 0)
		return true;
	errno = EIO;
	return false;
}

static int
frail_openat(int dir, const char *path, int flags)
{
	return works() ? real_disk.openat(dir, path, flags) : -1;
}

static ssize_t
frail_pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
	/* The last write that works is torn. */
	return works() ? pwrite(fd, bytes, calls_left ? size : size / 2, offset) : -1;
}

static int
frail_ftruncate(int fd, off_t size)
{
	return works() ? ftruncate(fd, size) : -1;
}

static int
frail_sync(G_GNUC_UNUSED int fd)
{
	return works() ? 0 : -1;
}

static int
frail_renameat2(
    int from_dir, const char *from, int to_dir, const char *to, unsigned flags)
{
	return works() ? renameat2(from_dir, from, to_dir, to, flags) : -1;
}

static int
frail_unlinkat(int dir, const char *path, int flags)
{
	return works() ? unlinkat(dir, path, flags) : -1;
}

static int
frail_mkdirat(int dir, const char *path, mode_t mode)
{
	return works() ? real_disk.mkdirat(dir, path, mode) : -1;
}

static const Disk frail_disk = { frail_openat, frail_pwrite, frail_ftruncate, frail_sync,
	frail_sync, frail_sync, frail_renameat2, frail_unlinkat, frail_mkdirat };

static bool has_failed;

static void
on_failed(G_GNUC_UNUSED const GError *err, G_GNUC_UNUSED void *data)
{
	has_failed = true;
}

static Store *
open_store(const Scratch *scratch, int calls)
{
	calls_left = calls;
	has_failed = false;
	return store_open(scratch->fd, &frail_disk, on_failed, NULL, NULL);
}

static void
settle(Store *store)
{
	while (store_is_busy(store) && !has_failed)
		g_main_context_iteration(NULL, TRUE);
}

static void
count_up(void *count)
{
	++*(int *)count;
}

static GBytes *
numbered(int number)
{
	return number ? bytes_take_text(g_strdup_printf("%d", number)) : NULL;
}

static int
read_number(const Table *table, const char *key)
{
	g_autoptr(json_t) value = table_get(table, key);
	return (int)json_integer_value(value);
}

enum {
	TRANSACTIONS = 4
};

/* Each uses every verb. Returns how many were acknowledged. */
static int
run_transactions(Store *store)
{
	int acknowledged = 0;
	for (int n = 1; n <= TRANSACTIONS && !has_failed; n++) {
		g_autoptr(GBytes) before = numbered(n - 1), after = numbered(n);
		g_autofree char *fresh = g_strdup_printf("spool/new/%d", n),
		                *line = g_strdup_printf("%d", n);
		g_autofree char *old = g_strdup_printf("spool/new/%d", n - 1),
		                *moved = g_strdup_printf("spool/old/%d", n - 1);
		g_autofree char *task = g_strdup_printf("tasks/%d", n),
		                *old_task = g_strdup_printf("tasks/%d", n - 1);
		g_autofree char *stale = g_strdup_printf("spool/old/%d", n - 2);
		store_put(store, "n", json_integer(n));
		store_create(store, fresh, after);
		store_move(store, old, moved);
		store_discard(store, stale);
		store_replace(store, "notes/a b\t%.md", before, after);
		store_replace(store, task, NULL, after);
		store_replace(store, old_task, before, NULL);
		store_append(store, "spool/lines", 2 * (n - 1), line);
		if (n == 2)
			store_checkpoint(store);
		store_then(store, count_up, &acknowledged);
		settle(store);
	}
	return acknowledged;
}

static void
assert_whole_transactions(const Scratch *scratch, int n)
{
	g_autofree char *text = n ? g_strdup_printf("%d", n) : NULL,
	                *lines = n ? g_strndup("1\n2\n3\n4\n", 2 * n) : NULL;
	assert_file(scratch, "notes/a b\t%.md", text);
	assert_file(scratch, "spool/lines", lines);
	for (int i = 1; i <= TRANSACTIONS; i++) {
		g_autofree char *fresh = g_strdup_printf("spool/new/%d", i),
		                *moved = g_strdup_printf("spool/old/%d", i);
		g_autofree char *task = g_strdup_printf("tasks/%d", i);
		assert_file(scratch, fresh, i == n ? text : NULL);
		assert_file(scratch, task, i == n ? text : NULL);
		assert_int_equal(file_exists(scratch->fd, moved), i == n - 1);
	}
	g_autoptr(GPtrArray) staged = file_list(scratch->fd, STAGE_DIR);
	assert_int_equal(staged->len, 0);
}

TEST(store_keeps_whole_transactions_through_a_crash_at_any_call_and_in_recovery)
{
	int crashes = 0;
	for (int acknowledged = 0; acknowledged < TRANSACTIONS; crashes++) {
		g_autoptr(Scratch) scratch = scratch_new();
		Store *store = open_store(scratch, crashes);
		acknowledged = store ? run_transactions(store) : 0;
		g_clear_pointer(&store, store_free);
		for (int calls = 0; !store; calls++)
			store = open_store(scratch, calls);

		int n = read_number(store_table(store), "n");
		assert_in_range(n, acknowledged, acknowledged + 1);
		assert_whole_transactions(scratch, n);
		store_free(store);
	}
	assert_true(crashes > 100);
}

TEST(store_lets_a_persons_edit_win_and_never_replays_over_it)
{
	g_autoptr(Scratch) scratch = scratch_new();
	g_autoptr(GBytes) one = numbered(1), two = numbered(2);
	given_file(scratch, "raced", "1");
	given_file(scratch, "later", "1");
	given_file(scratch, "restored", "1");
	Store *store = open_store(scratch, G_MAXINT);
	store_replace(store, "raced", one, two);
	store_replace(store, "later", one, two);
	store_replace(store, "restored", one, NULL);
	store_replace(store, "taken", NULL, two);
	given_file(scratch, "raced", "mine");
	given_file(scratch, "taken", "mine");
	settle(store);
	assert_file(scratch, "later", "2");
	assert_file(scratch, "restored", NULL);
	store_free(store);

	given_file(scratch, "later", "1");
	given_file(scratch, "restored", "1");
	store_free(open_store(scratch, G_MAXINT));
	assert_file(scratch, "raced", "mine");
	assert_file(scratch, "taken", "mine");
	assert_file(scratch, "later", "1");
	assert_file(scratch, "restored", "1");
}

static const Scratch *racing;

/* A person saves each file just before the store first moves it. */
static int
racy_renameat2(int from_dir, const char *from, int to_dir, const char *to, unsigned flags)
{
	if (!strchr(from, '/'))
		given_file(racing, from, "mine");
	return renameat2(from_dir, from, to_dir, to, flags);
}

TEST(store_keeps_an_edit_that_is_saved_at_the_last_instant)
{
	g_autoptr(Scratch) scratch = scratch_new();
	g_autoptr(GBytes) one = numbered(1), two = numbered(2);
	given_file(scratch, "changed", "1");
	given_file(scratch, "removed", "1");
	Disk disk = real_disk;
	disk.renameat2 = racy_renameat2;
	racing = scratch;
	Store *store = store_open(scratch->fd, &disk, on_failed, NULL, NULL);
	store_replace(store, "changed", one, two);
	store_replace(store, "removed", one, NULL);
	store_free(store);
	assert_file(scratch, "changed", "mine");
	assert_file(scratch, "removed", "mine");
}

TEST(store_disowns_a_frame_whose_sync_failed)
{
	g_autoptr(Scratch) scratch = scratch_new();
	Disk disk = real_disk;
	disk.fdatasync = frail_sync;
	calls_left = 0;
	Store *store = store_open(scratch->fd, &disk, on_failed, NULL, NULL);
	store_put(store, "n", json_integer(1));
	store_free(store);
	g_autoptr(Store) next = open_store(scratch, G_MAXINT);
	assert_false(table_has(store_table(next), "n"));
}

TEST(store_takes_a_snapshot_though_a_folder_has_become_a_file)
{
	g_autoptr(Scratch) scratch = scratch_new();
	given_file(scratch, "notes", "mine");
	g_autoptr(Store) store = open_store(scratch, G_MAXINT);
	store_discard(store, "notes/deep/note");
	store_checkpoint(store);
	settle(store);
	assert_false(has_failed);
}

TEST(store_writes_through_no_symlink_and_goes_on)
{
	g_autoptr(Scratch) scratch = scratch_new();
	given_file(scratch, "secrets/key", "1");
	assert_int_equal(symlinkat("secrets", scratch->fd, "work"), 0);
	g_autoptr(Store) store = open_store(scratch, G_MAXINT);
	g_autoptr(GBytes) two = numbered(2);
	store_create(store, "work/key", two);
	store_discard(store, "work/key");
	settle(store);
	assert_false(has_failed);
	assert_file(scratch, "secrets/key", "1");
}

TEST(store_reads_what_is_not_published_yet)
{
	g_autoptr(Scratch) scratch = scratch_new();
	g_autoptr(Store) store = open_store(scratch, G_MAXINT);
	g_autoptr(GBytes) one = numbered(1);
	store_replace(store, "note", NULL, one);
	g_autoptr(GBytes) read = store_read(store, "note", KIB, NULL);
	assert_true(g_bytes_equal(read, one));
	assert_file(scratch, "note", NULL);
}

TEST(store_keeps_the_order_of_a_files_lines_and_moves)
{
	g_autoptr(Scratch) scratch = scratch_new();
	g_autoptr(Store) store = open_store(scratch, G_MAXINT);
	size_t size = store_append(store, "spool/a", 0, "old");
	store_append(store, "spool/b", 0, "other");
	store_append(store, "spool/a", size, "older");
	store_move(store, "spool/a", "spool/aside");
	store_append(store, "spool/a", 0, "new");
	settle(store);
	assert_file(scratch, "spool/aside", "old\nolder\n");
	assert_file(scratch, "spool/a", "new\n");
	assert_file(scratch, "spool/b", "other\n");
}

/* What a power cut leaves: the frame, and the file where it was and as it was. */
static void
given_lost_claim(const Scratch *scratch)
{
	given_file(scratch, "spool/new/a", "event");
	Files files = files_at(&real_disk, scratch->fd);
	g_autofree char *identity = publish_identify(&files, "spool/new/a");
	g_autoptr(GString) frame = frame_new();
	frame_add(
	    frame, &(Record){ VERB_CLAIM, "spool/new/a", "spool/cur/1.a", identity });
	frame_seal(frame, 1);
	given_file(scratch, LOG_FILE, frame->str);
}

TEST(store_repeats_a_claim_that_a_power_cut_undid)
{
	g_autoptr(Scratch) scratch = scratch_new();
	given_lost_claim(scratch);
	store_free(open_store(scratch, G_MAXINT));
	assert_file(scratch, "spool/new/a", NULL);
	assert_file(scratch, "spool/cur/1.a", "event");
}

TEST(store_does_not_claim_again_a_file_that_was_dropped_again)
{
	g_autoptr(Scratch) scratch = scratch_new();
	given_file(scratch, "spool/new/a", "event");
	Store *store = open_store(scratch, G_MAXINT);
	assert_true(store_claim(store, "spool/new/a", "spool/cur/1.a", NULL));
	store_free(store);

	/* File times may move only with the kernel's tick. */
	g_usleep(20 * G_TIME_SPAN_MILLISECOND);
	assert_int_equal(
	    renameat(scratch->fd, "spool/cur/1.a", scratch->fd, "spool/new/a"), 0);
	store_free(open_store(scratch, G_MAXINT));
	assert_file(scratch, "spool/new/a", "event");
}

TEST(store_grants_one_lease_at_a_time)
{
	g_autoptr(Scratch) scratch = scratch_new();
	Store *store = open_store(scratch, G_MAXINT);
	g_autoptr(GError) err = NULL;
	assert_null(store_open(scratch->fd, &real_disk, on_failed, NULL, &err));
	assert_int_equal(error_status(err), EX_TEMPFAIL);
	assert_true(store_is_leased(scratch->fd));
	store_free(store);
	assert_false(store_is_leased(scratch->fd));
}

TEST(store_outwaits_a_dead_holders_child)
{
	g_autoptr(Scratch) scratch = scratch_new();
	Store *store = open_store(scratch, G_MAXINT);
	pid_t child = fork();
	if (child == 0) {
		g_usleep(G_TIME_SPAN_MILLISECOND);
		_exit(0);
	}
	store_free(store);
	g_autoptr(Store) next = open_store(scratch, G_MAXINT);
	assert_non_null(next);
	assert_int_equal(waitpid(child, NULL, 0), child);
}

TEST(store_refuses_a_log_that_is_damaged_before_its_end)
{
	g_autoptr(Scratch) scratch = scratch_new();
	Store *store = open_store(scratch, G_MAXINT);
	for (int n = 1; n <= 3; n++) {
		store_put(store, "n", json_integer(n));
		settle(store);
	}
	store_free(store);
	autoclose int log = openat(scratch->fd, LOG_FILE, O_WRONLY);
	assert_int_equal(pwrite(log, "X", 1, 46), 1);
	g_autoptr(GError) err = NULL;
	assert_null(store_open(scratch->fd, &real_disk, on_failed, NULL, &err));
	assert_contains(err->message, "is damaged at byte 0");
}

TEST(table_agrees_with_an_array_through_snapshots_and_restarts)
{
	enum {
		KEYS = 60
	};
	int expected[KEYS] = { 0 };
	g_autoptr(GRand) random = g_rand_new_with_seed(7);
	g_autoptr(Scratch) scratch = scratch_new();
	for (int round = 0; round < 60; round++) {
		Store *store = open_store(scratch, G_MAXINT);
		for (int change = 0; change < 20; change++) {
			int i = g_rand_int_range(random, 0, KEYS);
			g_autofree char *key =
			    g_strdup_printf("%s/%d", i % 2 ? "a" : "ab", i);
			expected[i] = g_rand_boolean(random)
			    ? g_rand_int_range(random, 1, 100000)
			    : 0;
			expected[i] ? store_put(store, key, json_integer(expected[i]))
			            : store_delete(store, key);
		}
		if (round % 3 == 0)
			store_checkpoint(store);
		store_free(store);

		g_autoptr(Table) table = store_peek(scratch->fd, NULL);
		size_t odd = 0;
		for (int i = 0; i < KEYS; i++) {
			g_autofree char *key =
			    g_strdup_printf("%s/%d", i % 2 ? "a" : "ab", i);
			assert_int_equal(read_number(table, key), expected[i]);
			odd += i % 2 && expected[i];
		}
		g_autoptr(GPtrArray) rows = table_rows(table, "a/", 0);
		assert_int_equal(rows->len, odd);
		for (guint i = 1; i < rows->len; i++)
			assert_true(strcmp(((Row *)rows->pdata[i - 1])->key,
			                ((Row *)rows->pdata[i])->key) < 0);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
		    store_keeps_whole_transactions_through_a_crash_at_any_call_and_in_recovery),
		cmocka_unit_test(store_lets_a_persons_edit_win_and_never_replays_over_it),
		cmocka_unit_test(store_keeps_an_edit_that_is_saved_at_the_last_instant),
		cmocka_unit_test(store_disowns_a_frame_whose_sync_failed),
		cmocka_unit_test(
		    store_takes_a_snapshot_though_a_folder_has_become_a_file),
		cmocka_unit_test(store_outwaits_a_dead_holders_child),
		cmocka_unit_test(store_writes_through_no_symlink_and_goes_on),
		cmocka_unit_test(store_reads_what_is_not_published_yet),
		cmocka_unit_test(store_keeps_the_order_of_a_files_lines_and_moves),
		cmocka_unit_test(store_repeats_a_claim_that_a_power_cut_undid),
		cmocka_unit_test(
		    store_does_not_claim_again_a_file_that_was_dropped_again),
		cmocka_unit_test(store_grants_one_lease_at_a_time),
		cmocka_unit_test(store_refuses_a_log_that_is_damaged_before_its_end),
		cmocka_unit_test(
		    table_agrees_with_an_array_through_snapshots_and_restarts),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
