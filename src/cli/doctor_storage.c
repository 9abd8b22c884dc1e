#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/id.h"
#include "base/layout.h"
#include "base/mount.h"
#include "cli/doctor.h"
#include "desk/audit/committer.h"
#include "desk/audit/mirror.h"
#include "desk/overview.h"
#include "history/branch.h"
#include "history/program.h"
#include "store/store.h"

#define MOST_LISTED 20
#define LITTLE_ROOM (100 * MIB)
#define FEW_INODES 1000

void
check_state(Exam *exam)
{
	const Cli *cli = exam->cli;
	g_autoptr(GError) err = NULL;
	exam->table = store_peek(cli->root, &err);
	if (exam->table)
		exam->overview = overview_read(
		    cli->root, exam->table, exam->config, cli->now, MOST_LISTED);
	else
		found_error(exam, error_status(err), err, "run this as the desk's owner");
}

static void
check_tracked(Exam *exam, const char *path)
{
	g_autoptr(GBytes) bytes = repo_never_tracks(path)
	    ? NULL
	    : file_read_beneath(exam->cli->root, path, EDIT_LIMIT, NULL);
	const char *secret = secrets_find_in(exam->secrets, bytes);
	g_autofree char *quoted = g_shell_quote(path);
	if (repo_never_tracks(path)) {
		found_fault(exam, EX_DATAERR, "%s is in git, and never should be", path);
		remedy(exam,
		    "git rm --cached %s, and commit; if it is a secret, replace it",
		    quoted);
	} else if (secret) {
		found_fault(exam, EX_DATAERR, "%s holds the secret %s", path, secret);
		remedy(exam, "take it out; if it was committed, replace the secret");
	}
}

static bool
check_index(Exam *exam, GError **err)
{
	g_autoptr(Repo) repo = repo_open(exam->cli->path, false, err);
	g_autoptr(git_index) index = NULL;
	if (!repo)
		return false;
	if (git_repository_index(&index, repo->git) < 0)
		return fail_git(err, "read .git/index");
	for (size_t i = 0; i < git_index_entrycount(index); i++)
		check_tracked(exam, git_index_get_byindex(index, i)->path);

	g_autoptr(GError) obstacle = NULL;
	if (!branch_is_free(repo, &obstacle)) {
		g_prefix_error(&obstacle, "history is paused: ");
		found_error(exam, EX_TEMPFAIL, obstacle, "see 'git status'");
	} else if (table_has(exam->table, "notice/history")) {
		found_warning(exam, "history was paused when the daemon last looked");
		remedy(exam,
		    "commit or unstage what 'git status' shows; the notice has the cause");
	}
	return true;
}

void
check_repository(Exam *exam)
{
	static const char *const fsck[] = { "fsck", "--connectivity-only",
		"--no-dangling", "--no-progress", NULL };
	g_autoptr(GError) err = NULL;
	g_autofree char *output =
	    check_index(exam, &err) ? repo_run(exam->cli->path, fsck, &err) : NULL;
	if (!output) {
		found_fault(exam, EX_DATAERR, "%s", err->message);
		remedy(exam,
		    "take .git from a backup or a clone; or move it away, and 'nightdesk init' starts a new one");
	}
	if (found_nothing(exam))
		found_well(exam, "whole; no tracked file holds a secret");
}

static void
pushed(const SpawnResult *result, void *awaited)
{
	*(Awaited *)awaited = (Awaited){ true, mirror_explain(result) };
}

void
check_mirror(Exam *exam)
{
	const char *to = mirror_place(exam->config);
	if (!to)
		return;
	g_autoptr(json_t) owed = mirror_owed(exam->cli->path, exam->table, to);
	Awaited push = { .over = !owed || exam->offline };
	if (!push.over)
		mirror_push(exam->cli->path, owed, true, pushed, &push);
	g_autofree char *failure = await_failure(&push);
	if (!failure) {
		found_well(exam, "%s %s", to,
		    owed ? "is behind; the daemon pushes unless it is paused"
		         : "is up to date");
		return;
	}
	g_autofree char *quoted = g_shell_quote(to);
	found_fault(exam, EX_UNAVAILABLE, "a push to %s %s", to, failure);
	remedy(exam,
	    "this must work without a prompt (after 'forget --history', once with --force): git push %s " BRANCH,
	    quoted);
}

static void
check_writable(Exam *exam)
{
	int root = exam->cli->root;
	g_autofree char *id = id_random(8);
	g_autofree char *path = g_strconcat(INBOX_DIR "/tmp/.", id, NULL);
	g_autoptr(GError) err = NULL;
	if (layout_make_dirs(root, &err) &&
	    file_deliver(root, INBOX_DIR "/tmp", path, id, strlen(id), &err))
		unlinkat(root, path, 0);
	else
		found_error(exam, EX_IOERR, err,
		    "make room, or mount it for writing; the daemon stops until then");
}

void
check_disk(Exam *exam)
{
	g_autoptr(GError) err = NULL;
	if (!mount_check(exam->cli->path, &err))
		found_error(exam, EX_CONFIG, err, "see nightdesk-fleet(7)");
	check_writable(exam);
	struct statvfs disk;
	if (fstatvfs(exam->cli->root, &disk) < 0)
		return;
	guint64 room = (guint64)disk.f_bavail * disk.f_frsize;
	g_autofree char *size = g_format_size(room);
	bool few_inodes = disk.f_files && disk.f_favail < FEW_INODES;
	if (room < LITTLE_ROOM || few_inodes) {
		found_warning(
		    exam, "%s free%s", size, few_inodes ? ", and few inodes" : "");
		remedy(
		    exam, "make room: see work/, and retention: in nightdesk-history(7)");
	}
	if (found_nothing(exam))
		found_well(exam, "%s free; it writes and syncs", size);
}
