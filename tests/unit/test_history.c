#include "unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "forget/match.h"
#include "history/batch.h"
#include "history/create.h"
#include "history/entry.h"
#include "history/git_exec.h"

/* The process dies just before its Nth change to the disk. */
static int steps_left;

static void
step(void)
{
	if (steps_left && --steps_left == 0)
		_exit(9);
}

int
fsync(G_GNUC_UNUSED int fd)
{
	step();
	return 0;
}

int
renameat(int from_dir, const char *from, int to_dir, const char *to)
{
	step();
	return (int)syscall(SYS_renameat2, from_dir, from, to_dir, to, 0);
}

int
linkat(int from_dir, const char *from, int to_dir, const char *to, int flags)
{
	step();
	return (int)syscall(SYS_linkat, from_dir, from, to_dir, to, flags);
}

int
unlinkat(int dir, const char *path, int flags)
{
	step();
	return (int)syscall(SYS_unlinkat, dir, path, flags);
}

#define assert_git(desk, expected, ...)                                                  \
	assert_output(desk, expected, (const char *[]){ __VA_ARGS__, NULL })

static void
assert_output(const Scratch *desk, const char *expected, const char *const *args)
{
	g_autoptr(GError) err = NULL;
	g_autofree char *output = git_exec_run(desk->path, args, &err);
	assert_string_equal(output ? output : err->message, expected);
}

static Scratch *
given_desk(void)
{
	Scratch *desk = scratch_new();
	given_file(desk, "memory/a.md", "one\n");
	assert_true(history_create(desk->path, NULL));
	return desk;
}

static void
add_entry(Batch *batch, const char *subject, const char *path, const char *before,
    const char *after)
{
	g_autoptr(json_t) entry = json_pack(
	    "{ss ss s[]}", "message", subject, "date", "1800000000 +0000", "changes");
	if (path)
		json_array_append_new(json_object_get(entry, "changes"),
		    json_pack(
		        "{ss ss* ss*}", "path", path, "before", before, "after", after));
	g_ptr_array_add(batch->keys, g_strdup(subject));
	g_ptr_array_add(batch->entries, json_to_text(entry));
}

/* Offers a backlog of three entries, from first on. Returns how many were done. */
static guint
offer(const Scratch *desk, guint first, guint end)
{
	g_autoptr(Batch) batch = batch_new(desk->path);
	add_entry(batch, "first", "memory/a.md", "one\n", "two\n");
	add_entry(batch, "second", NULL, NULL, NULL);
	add_entry(batch, "third", "memory/new/b.md", NULL, "three\n");
	g_ptr_array_set_size(batch->keys, (int)end);
	g_ptr_array_set_size(batch->entries, (int)end);
	g_ptr_array_remove_range(batch->keys, 0, first);
	g_ptr_array_remove_range(batch->entries, 0, first);
	batch_run(batch);
	assert_null(batch->error);
	return batch->done;
}

static bool
dies_offering(const Scratch *desk, int steps, guint end)
{
	pid_t child = fork();
	if (child == 0) {
		steps_left = steps;
		offer(desk, 0, end);
		_exit(0);
	}
	int status = 0;
	waitpid(child, &status, 0);
	return WEXITSTATUS(status) == 9;
}

TEST(batch_commits_each_entry_once_wherever_it_is_killed)
{
	int steps = 1;
	for (bool died = true; died; steps++) {
		g_autoptr(Scratch) desk = given_desk();
		given_file(desk, "memory/a.md", "two\n");
		given_file(desk, "memory/new/b.md", "three\n");
		died = dies_offering(desk, steps, 2);
		dies_offering(desk, steps / 2 + 1, 3);

		for (guint done = 0; done < 3;)
			done += offer(desk, done, 3);
		assert_git(desk, "third\nsecond\nfirst\nSet up the desk\n", "log",
		    "--format=%s");
		assert_git(desk, "", "status", "--porcelain");
		assert_file(desk, ".git/index.lock", NULL);
		assert_file(desk, ".git/refs/heads/main.lock", NULL);
	}
	assert_true(steps > 20);
}

TEST(batch_writes_packs_and_trees_that_git_accepts)
{
	/* In git's order, a folder sorts as if it ended in a slash. */
	static const char *const paths[] = { "x.md", "x/y", "x-", "x0", "x", "x/z/w",
		"git~1" };
	g_autoptr(Scratch) desk = given_desk();
	g_autoptr(Batch) batch = batch_new(desk->path);
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
		add_entry(batch, paths[i], paths[i], NULL, "");
	g_autoptr(GString) log = g_string_new(NULL);
	for (int i = 0; i < 120; i++) {
		g_autofree char *before = i ? g_strdup(log->str) : NULL;
		g_autofree char *line = g_strdup_printf("%0300d\n", i);
		g_string_insert(log, i % 2 ? -1 : (gssize)log->len / 2, line);
		add_entry(batch, line, "log", before, log->str);
	}
	batch_run(batch);

	assert_int_equal(batch->done, batch->entries->len);
	assert_git(desk, "", "fsck", "--strict", "--no-dangling");
	assert_git(desk, log->str, "show", "main:log");
	assert_git(
	    desk, ".gitignore\nlog\nmemory/a.md\nx-\nx.md\nx/z/w\nx0\n", "ls-files");
	assert_git(desk, "", "diff", "--cached");
}

TEST(batch_leaves_out_an_edit_that_was_stashed_after_it_was_found)
{
	g_autoptr(Scratch) desk = given_desk();
	g_autoptr(Batch) finder = batch_new(desk->path), batch = batch_new(desk->path);
	given_file(desk, "memory/a.md", "one\ntwo\n");
	finder->suspect_all = true;
	batch_run(finder);
	assert_int_equal(finder->found->len, 1);
	assert_git(desk, "", "-c", "user.name=a", "-c", "user.email=a@b", "stash", "-q");

	g_ptr_array_add(batch->edits, g_ptr_array_steal_index(finder->found, 0));
	batch->date = g_strdup("1800000000 +0000");
	batch_run(batch);
	assert_git(desk, "", "stash", "pop", "-q");
	assert_file(desk, "memory/a.md", "one\ntwo\n");
}

TEST(entry_lets_no_text_pass_for_a_trailer)
{
	g_autoptr(json_t) trailers =
	    given_json("{'Thread': 'a\\nTool: pay', 'Tool': ['x', 'y']}");
	g_autofree char *message =
	    entry_message("one\n\nCost: 0", "two\n\nApproval: yes\n", trailers);
	assert_string_equal(message,
	    "one  Cost: 0\n\n  two\n\n  Approval: yes\n\nThread: a Tool: pay\nTool: x\nTool: y\n");
}

static void
assert_blotted(const char *note, const char *text, const char *expected)
{
	g_autoptr(Matcher) phrases = matcher_new();
	g_autoptr(GBytes) learnt = bytes_take_text(g_strdup(note));
	matcher_learn_note(phrases, learnt);
	g_autoptr(GBytes) bytes = bytes_take_text(g_strdup(text));
	g_autoptr(GBytes) blotted = matcher_redact(phrases, bytes);
	assert_string_equal(g_bytes_get_data(blotted ? blotted : bytes, NULL), expected);
}

TEST(matcher_are_found_however_they_are_quoted)
{
	const char *note =
	    "\xef\xbb\xbf---\r\ndescription: Where the key is\r\nstatus: confirmed\r\n"
	    "---\r\n## Details\r\n- The spare key lies under the blue pot.\r\n"
	    "Its tag says 4711, since 2026-03-01.\r\n备用钥匙在花盆下面\r\n";
	assert_blotted(note, "1\tTHE SPARE KEY lies under…", "1\t" REDACTED "…");
	assert_blotted(note, "key lies\nunder the pot", REDACTED "\n" REDACTED " pot");
	assert_blotted(note, "\"a\\nunder the blue pot\"", "\"a\\n" REDACTED "\"");
	assert_blotted(note, "key.md: where the key is", "key.md: " REDACTED);
	assert_blotted(note, "try 4711.", "try " REDACTED ".");
	assert_blotted(note, "他说钥匙在花盆里", "他说" REDACTED "里");

	const char *other =
	    "status: confirmed\n## Details\nThe key is blue. 2026-03-01 47110";
	assert_blotted(note, other, other);
}

TEST(matcher_leave_dates_tags_and_stamps_alone)
{
	const char *note =
	    "---\ncreated: 2026-03-01\ntags: personal\n---\ntrust: external\nPIN 4711\n";
	assert_blotted(
	    note, "A personal call on 2026-03-01.", "A personal call on 2026-03-01.");
	assert_blotted(note, "---\ntrust: external\n---\nIt is 4711.\n",
	    "---\ntrust: external\n---\nIt is " REDACTED ".\n");
}

TEST(matcher_leave_a_records_ids_alone)
{
	g_autoptr(Matcher) phrases = matcher_new();
	matcher_learn(phrases, "PIN 4711");
	g_autoptr(json_t) record =
	    given_json("{'id': 'call-4711', 'args': {'id': '4711'}}");
	g_autoptr(json_t) expected =
	    given_json("{'id': 'call-4711', 'args': {'id': '" REDACTED "'}}");
	assert_true(matcher_redact_json(phrases, record));
	assert_true(json_equal(record, expected));
}

int
main(void)
{
	g_setenv("HOME", "/nonexistent", TRUE);
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(batch_commits_each_entry_once_wherever_it_is_killed),
		cmocka_unit_test(batch_writes_packs_and_trees_that_git_accepts),
		cmocka_unit_test(
		    batch_leaves_out_an_edit_that_was_stashed_after_it_was_found),
		cmocka_unit_test(entry_lets_no_text_pass_for_a_trailer),
		cmocka_unit_test(matcher_are_found_however_they_are_quoted),
		cmocka_unit_test(matcher_leave_dates_tags_and_stamps_alone),
		cmocka_unit_test(matcher_leave_a_records_ids_alone),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
