/*
 * restore.c - `nightdesk restore`.
 *
 * It unpacks into a folder within the new desk, which may be a mount point, and
 * moves the format file up last: until all is there, it is not a desk.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/layout.h"
#include "cli/commands.h"
#include "cli/pipeline.h"
#include "cli/ticker.h"
#include "state/pause.h"
#include "store/store.h"

#define UNPACKED ".restoring"

static bool
check_empty(const char *path, GError **err)
{
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	if (!dir)
		return errno == ENOENT || fail_errno(err, "open %s", path);
	for (const char *name; (name = g_dir_read_name(dir));)
		if (!g_str_equal(name, "lost+found"))
			return fail(err, EX_CANTCREAT,
			    "%s is not empty (%s); move it away, or name a new folder",
			    path, name);
	return true;
}

static bool
unpack(int in, const char *identity, const char *folder, GError **err)
{
	const Filter filters[] = {
		{ .argv = (const char *[]){ "age", "--decrypt", "--identity", identity,
		      NULL } },
		{ .argv = (const char *[]){ "gzip", "--decompress", NULL } },
		{ .argv = (const char *[]){ "tar", "--extract", "--file=-",
		      "--ignore-zeros", "--no-same-owner", "--no-same-permissions",
		      "--warning=no-timestamp", "--no-unquote", "-C", folder, NULL } },
		{ 0 },
	};
	g_autoptr(GError) problem = NULL;
	if (pipeline_run(identity ? filters : filters + 1, in, -1, &problem))
		return true;
	if (error_status(problem) == EX_UNAVAILABLE)
		return fail(err, EX_UNAVAILABLE, "%s", problem->message);
	return fail(err, EX_DATAERR, "cannot unpack it%s",
	    identity ? "" : "; if it is encrypted, give --identity");
}

static void
store_failed(const GError *problem, void *data)
{
	*(GError **)data = g_error_copy(problem);
}

/*
 * Pauses the desk now, so that status shows it. The backup's control file does so too,
 * but only once a daemon runs.
 */
static bool
open_paused(const char *folder, Time now, GError **err)
{
	g_autofree char *order = g_build_filename(folder, RESTORED_ORDER, NULL);
	if (!file_exists(AT_FDCWD, order))
		return fail(err, EX_DATAERR, "it was not made by 'nightdesk backup'");
	autoclose int root = layout_open(folder, err);
	if (root < 0 || !layout_make_dirs(root, err))
		return false;

	GError *problem = NULL;
	Store *store = store_open(root, &real_disk, store_failed, &problem, err);
	if (!store)
		return false;
	pause_set(store, PAUSE_DESK, NULL, now);
	store_free(store);
	if (problem)
		g_propagate_error(err, problem);
	return !problem;
}

static bool
move_up(int root, const char *folder, GError **err)
{
	g_autoptr(GDir) dir = g_dir_open(folder, 0, err);
	if (!dir)
		return false;
	for (const char *name; (name = g_dir_read_name(dir));) {
		g_autofree char *from = g_build_filename(UNPACKED, name, NULL);
		if (!g_str_equal(name, FORMAT_FILE) &&
		    renameat(root, from, root, name) < 0)
			return fail_errno(err, "move %s into place", name);
	}
	return (syncfs(root) == 0 &&
	           renameat(root, UNPACKED "/" FORMAT_FILE, root, FORMAT_FILE) == 0 &&
	           unlinkat(root, UNPACKED, AT_REMOVEDIR) == 0 && fsync(root) == 0) ||
	    fail_errno(err, "finish the desk");
}

static bool
restore(const Cli *cli, int in, const char *identity, GError **err)
{
	g_autofree char *folder = g_build_filename(cli->path, UNPACKED, NULL);
	if (g_mkdir_with_parents(cli->path, 0700) < 0 || chmod(cli->path, 0700) < 0 ||
	    mkdir(folder, 0700) < 0)
		return fail_errno(err, "create %s", cli->path);
	autoclose int root = open(cli->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	/* No ticker with an identity: age may be asking for a passphrase. */
	G_GNUC_UNUSED g_autoptr(Ticker) ticker =
	    identity ? NULL : ticker_begin("restoring");
	if (unpack(in, identity, folder, err) && open_paused(folder, cli->now, err))
		return move_up(root, folder, err);

	file_remove_tree(AT_FDCWD, folder, NULL);
	g_prefix_error(err, "%s was not restored: ", cli->argv[0]);
	return false;
}

static void
say_what_next(const Cli *cli)
{
	g_autofree char *folder = g_build_filename(cli->path, "secrets", NULL);
	g_autoptr(GPtrArray) secrets = file_list(AT_FDCWD, folder);
	g_autofree char *nightdesk = cli_invocation(cli);
	printf(
	    "Restored the desk at %s.\nIt is paused, and will ask again for open approvals.\n"
	    "Make sure that the desk it was taken from no longer runs. Then:\n",
	    cli->path);
	if (!secrets->len)
		printf("  %s doctor    # names the secrets to set again\n", nightdesk);
	printf("  %s resume\n  %s run\n", nightdesk, nightdesk);
}

bool
cmd_restore(Cli *cli, GError **err)
{
	g_autofree char *identity = NULL;
	const GOptionEntry options[] = {
		{ "identity", 'i', 0, G_OPTION_ARG_FILENAME, &identity,
		    "Decrypt with this age or SSH private key", "FILE" },
		{ 0 },
	};
	if (!cli_parse(cli, options, 1, 2, err))
		return false;
	if (cli->argc == 2)
		cli_name_desk(cli, cli->argv[1]);
	autoclose int in = g_str_equal(cli->argv[0], "-")
	    ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
	    : open(cli->argv[0], O_RDONLY | O_CLOEXEC);
	if (in < 0)
		return fail_errno(err, "open %s", cli->argv[0]);
	if (!check_empty(cli->path, err) || !restore(cli, in, identity, err))
		return false;
	say_what_next(cli);
	return true;
}
