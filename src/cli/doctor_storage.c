#include <fcntl.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/id.h"
#include "base/layout.h"
#include "base/mount.h"
#include "cli/doctor.h"
#include "daemon/history/committer.h"
#include "daemon/history/mirror.h"
#include "history/branch.h"
#include "history/git_exec.h"
#include "state/history_pause.h"
#include "state/overview.h"
#include "store/store.h"

#define MOST_LISTED 20
#define LITTLE_ROOM (100 * MIB)
#define FEW_INODES 1000

void
check_state(Doctor *doctor)
{
	const Cli *cli = doctor->cli;
	g_autoptr(GError) err = NULL;
	doctor->table = store_peek(cli->root, &err);
	if (doctor->table)
		doctor->overview = overview_read(
		    cli->root, doctor->table, doctor->config, cli->now, MOST_LISTED);
	else
		found_error(
		    doctor, error_status(err), err, "run this as the desk's owner");
}

static void
check_tracked(Doctor *doctor, const char *path)
{
	g_autoptr(GBytes) bytes = repo_never_tracks(path)
	    ? NULL
	    : file_read_beneath(doctor->cli->root, path, EDIT_LIMIT, NULL);
	const char *secret = secrets_find_in(doctor->secrets, bytes);
	g_autofree char *quoted = g_shell_quote(path);
	if (repo_never_tracks(path)) {
		found_fault(
		    doctor, EX_DATAERR, "%s is in git, and never should be", path);
		remedy(doctor,
		    "git rm --cached %s, and commit; if it is a secret, replace it",
		    quoted);
	} else if (secret) {
		found_fault(doctor, EX_DATAERR, "%s holds the secret %s", path, secret);
		remedy(doctor, "take it out; if it was committed, replace the secret");
	}
}

static bool
check_index(Doctor *doctor, GError **err)
{
	g_autoptr(Repo) repo = repo_open(doctor->cli->path, false, err);
	g_autoptr(git_index) index = NULL;
	if (!repo)
		return false;
	if (git_repository_index(&index, repo->git) < 0)
		return fail_index(repo, err);
	for (size_t i = 0; i < git_index_entrycount(index); i++)
		check_tracked(doctor, git_index_get_byindex(index, i)->path);

	g_autoptr(GError) obstacle = NULL;
	g_autofree char *cause = history_pause_cause(doctor->table);
	if (branch_is_free(repo, &obstacle) && cause)
		fail(&obstacle, EX_TEMPFAIL, "%s", cause);
	if (obstacle) {
		g_prefix_error(&obstacle, "history is paused: ");
		found_error(doctor, EX_TEMPFAIL, obstacle,
		    "mend that; the daemon tries again by itself, and loses no commit");
	}
	return true;
}

void
check_repository(Doctor *doctor)
{
	static const char *const fsck[] = { "fsck", "--connectivity-only",
		"--no-dangling", "--no-progress", NULL };
	g_autoptr(GError) err = NULL;
	g_autofree char *output = NULL;
	if (!check_index(doctor, &err)) {
		found_error(doctor,
		    error_status(err) == EX_CONFIG ? EX_CONFIG : EX_DATAERR, err,
		    "see what 'git status' says in the desk; without a .git, 'nightdesk init' starts a new one");
	} else if (!(output = git_exec_run(doctor->cli->path, fsck, &err))) {
		found_fault(doctor, EX_DATAERR, "%s", err->message);
		remedy(doctor, "%s",
		    err->domain == G_SPAWN_ERROR
		        ? "install git"
		        : "copy what is missing into .git/objects/, from a backup or a clone");
	}
	if (found_nothing(doctor))
		found_well(doctor, "whole; no tracked file holds a secret");
}

static void
pushed(const SpawnResult *result, void *awaited)
{
	*(Awaited *)awaited = (Awaited){ true, mirror_explain(result) };
}

void
check_mirror(Doctor *doctor)
{
	const char *to = mirror_place(doctor->config);
	if (!to)
		return;
	g_autoptr(json_t) owed = mirror_owed(doctor->cli->path, doctor->table, to);
	Awaited push = { .over = !owed || doctor->offline };
	if (!push.over)
		mirror_push(doctor->cli->path, owed, true, pushed, &push);
	g_autofree char *failure = await_failure(&push);
	if (!failure) {
		found_well(doctor, "%s %s", to,
		    owed ? "is behind; the daemon pushes unless it is paused"
		         : "is up to date");
		return;
	}
	g_autofree char *quoted = g_shell_quote(to);
	found_fault(doctor, EX_UNAVAILABLE, "a push to %s %s", to, failure);
	remedy(doctor,
	    "this must work without a prompt (after 'forget --history', once with --force): git push %s " BRANCH,
	    quoted);
}

static void
check_writable(Doctor *doctor)
{
	int root = doctor->cli->root;
	g_autofree char *id = id_random(8);
	g_autofree char *path = g_strconcat(INBOX_DIR "/tmp/.", id, NULL);
	g_autoptr(GError) err = NULL;
	if (layout_make_dirs(root, &err) &&
	    file_deliver(root, INBOX_DIR "/tmp", path, id, strlen(id), &err))
		unlinkat(root, path, 0);
	else
		found_error(doctor, EX_IOERR, err,
		    "make room, or mount it for writing; the daemon stops until then");
}

void
check_disk(Doctor *doctor)
{
	g_autoptr(GError) err = NULL;
	if (!mount_check(doctor->cli->path, &err))
		found_error(doctor, EX_CONFIG, err, "see nightdesk-fleet(7)");
	g_clear_error(&err);
	if (!layout_check_links(doctor->cli->root, &err))
		found_error(doctor, EX_CONFIG, err, "replace the link");
	check_writable(doctor);
	struct statvfs disk;
	if (fstatvfs(doctor->cli->root, &disk) < 0)
		return;
	guint64 room = (guint64)disk.f_bavail * disk.f_frsize;
	g_autofree char *size = g_format_size(room);
	bool few_inodes = disk.f_files && disk.f_favail < FEW_INODES;
	if (room < LITTLE_ROOM || few_inodes) {
		found_warning(
		    doctor, "%s free%s", size, few_inodes ? ", and few inodes" : "");
		remedy(doctor,
		    "make room: see work/, and retention: in nightdesk-history(7)");
	}
	if (found_nothing(doctor))
		found_well(doctor, "%s free; it writes and syncs", size);
}
