/*
 * backup.c - `nightdesk backup`.
 *
 * A backup is a tar of a desk, with one order added: see restored.h. The daemon goes on
 * working meanwhile, as a database does during a base backup:
 *
 *	1. the transcripts are copied while the log is kept whole, so that recovery will
 *	   append to each what it has gained since;
 *	2. the log, and the files that hold work in hand, are copied between two commits;
 *	3. the rest is copied, and may be a little newer, as if the owner had edited it.
 *
 * Git and retention rest throughout. All this goes to the desk's own disk; what may be
 * slow, compressing, encrypting and the way to the destination, comes after.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/layout.h"
#include "cli/commands.h"
#include "cli/pipeline.h"
#include "cli/ticker.h"
#include "store/spool_lock.h"

/* tar's status if a file changed as it was read, as the inbox may at any time. */
#define TAR_SAW_CHANGE 1

#define TAR_BLOCK 512

#define UNREAD_DIR "./" OUTBOX_DIR "/new"

/* Folders that only gain: step 2 adds the unread messages that are new since. */
static const char *const growing[] = { "./" THREADS_DIR, UNREAD_DIR, NULL };

static const char *const in_hand[] = { "./" LOG_FILE, "./" STATE_FILE, "./" STAGE_DIR,
	"./" INBOX_DIR, "./" OUTBOX_DIR "/queue", "./" OUTBOX_DIR "/dead",
	"./approvals/pending", "./approvals/approved", "./approvals/rejected", "./timers",
	NULL };

typedef struct {
	gboolean secrets;
	GStrv recipients, recipient_files;
} Options;

static void
options_clear(Options *options)
{
	g_strfreev(options->recipients);
	g_strfreev(options->recipient_files);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static bool
is_encrypted(const Options *options)
{
	return options->recipients || options->recipient_files;
}

static GStrvBuilder *
tar_command(const Cli *cli)
{
	GStrvBuilder *tar = g_strv_builder_new();
	g_strv_builder_add_many(tar, "tar", "--create", "--file=-", "--sparse",
	    "--warning=no-file-changed", "--warning=no-file-removed",
	    "--warning=no-file-ignored", "--no-unquote", "--anchored",
	    "--exclude=./" INBOX_DIR "/tmp/*", "-C", cli->path, NULL);
	return tar;
}

static void
add_existing(GStrvBuilder *tar, const Cli *cli, const char *const *paths)
{
	for (; *paths; paths++)
		if (file_exists(cli->root, *paths))
			g_strv_builder_add(tar, *paths);
}

static void
exclude(GStrvBuilder *tar, const char *const *paths)
{
	for (; *paths; paths++)
		g_strv_builder_add_many(tar, "--exclude", *paths, NULL);
}

static bool
run_tar(GStrvBuilder *tar, int out, GError **err)
{
	g_auto(GStrv) argv = g_strv_builder_end(tar);
	const Filter filters[] = { { (const char **)argv, TAR_SAW_CHANGE }, { 0 } };
	return pipeline_run(filters, -1, out, err);
}

/* Steps back over the zeros that end an archive. It must end in a folder or in short
 * text. */
static bool
reopen_archive(int fd, GError **err)
{
	off_t end = lseek(fd, 0, SEEK_END);
	for (char first = 0; !first; end -= first ? 0 : TAR_BLOCK)
		if (pread(fd, &first, 1, end - TAR_BLOCK) != 1)
			return fail_errno(err, "read the copy");
	return (ftruncate(fd, end) == 0 && lseek(fd, end, SEEK_SET) == end) ||
	    fail_errno(err, "write the copy");
}

static bool
copy_transcripts(const Cli *cli, int out, GError **err)
{
	g_autoptr(GStrvBuilder) tar = tar_command(cli);
	add_existing(tar, cli, growing);
	g_strv_builder_add(tar, "./" FORMAT_FILE);
	return run_tar(tar, out, err) && reopen_archive(out, err);
}

/* The unread messages that have come since began. Their folder may be large. */
static bool
copy_unread(const Cli *cli, Time began, int out, GError **err)
{
	g_autofree char *newer =
	    g_strdup_printf("--newer=@%" G_GINT64_FORMAT, began / G_TIME_SPAN_SECOND);
	g_autoptr(GStrvBuilder) tar = tar_command(cli);
	g_strv_builder_add_many(
	    tar, newer, UNREAD_DIR, "--no-recursion", UNREAD_DIR, NULL);
	return run_tar(tar, out, err) && reopen_archive(out, err);
}

static bool
copy_in_hand(const Cli *cli, int out, GError **err)
{
	g_autofree char *skel = file_beside_program("share/skel");
	g_autoptr(GStrvBuilder) tar = tar_command(cli);
	add_existing(tar, cli, in_hand);
	g_strv_builder_add_many(tar,
	    "--transform=flags=r;s,^restored.json$,./" RESTORED_ORDER ",", "-C", skel,
	    "restored.json", NULL);
	return run_tar(tar, out, err) && reopen_archive(out, err);
}

static bool
copy_rest(const Cli *cli, const Options *options, int out, GError **err)
{
	g_autoptr(GStrvBuilder) tar = tar_command(cli);
	exclude(tar, growing);
	exclude(tar, in_hand);
	exclude(tar,
	    (const char *[]){ "./" FORMAT_FILE, "./lost+found", "./" CACHE_DIR "/*",
	        "./" CONTROL_DIR "/*", "./" ASLEEP_FILE, "./" AWAKE_FILE, "./" LOCKS_FILE,
	        options->secrets ? NULL : "./secrets", NULL });
	g_strv_builder_add(tar, ".");
	return run_tar(tar, out, err);
}

static GStrv
age_command(const Options *options)
{
	g_autoptr(GStrvBuilder) age = g_strv_builder_new();
	g_strv_builder_add(age, "age");
	for (char **each = options->recipients; each && *each; each++)
		g_strv_builder_add_many(age, "--recipient", *each, NULL);
	for (char **each = options->recipient_files; each && *each; each++)
		g_strv_builder_add_many(age, "--recipients-file", *each, NULL);
	return g_strv_builder_end(age);
}

/* A nameless file, which is as private, and as encrypted, as the desk. */
static int
open_scratch(const Cli *cli, GError **err)
{
	g_autofree char *path = g_build_filename(cli->path, CACHE_DIR, ".XXXXXX", NULL);
	int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
	if (fd < 0)
		fail_errno(err, "create a file in " CACHE_DIR);
	unlink(path);
	return fd;
}

static int
take_copy(Cli *cli, const Options *options, GError **err)
{
	autoclose int locks =
	    layout_make_dirs(cli->root, err) ? spool_lock_take_turn(cli->root, err) : -1;
	autoclose int copy = locks >= 0 && spool_lock_take(locks, SPOOL_LOCK_UPKEEP, err)
	    ? open_scratch(cli, err)
	    : -1;
	struct stat made; /* its time is by the file system's clock */
	if (copy < 0 || (fstat(copy, &made) < 0 && !fail_errno(err, "find the copy")) ||
	    !spool_lock_take(locks, SPOOL_LOCK_CHECKPOINTS, err) ||
	    !copy_transcripts(cli, copy, err) ||
	    !spool_lock_take(locks, SPOOL_LOCK_COMMITS, err) ||
	    !copy_unread(cli, time_from_timespec(made.st_ctim), copy, err) ||
	    !copy_in_hand(cli, copy, err))
		return -1;
	spool_lock_release(locks, SPOOL_LOCK_COMMITS);
	spool_lock_release(locks, SPOOL_LOCK_CHECKPOINTS);
	if (!copy_rest(cli, options, copy, err))
		return -1;
	lseek(copy, 0, SEEK_SET);
	return g_steal_fd(&copy);
}

static bool
write_backup(Cli *cli, const Options *options, int out, GError **err)
{
	g_auto(GStrv) age = is_encrypted(options) ? age_command(options) : NULL;
	const Filter filters[] = { { .argv = (const char *[]){ "gzip", NULL } },
		{ .argv = (const char **)age }, { 0 } };
	autoclose int copy = take_copy(cli, options, err);
	return copy >= 0 && pipeline_run(filters, copy, out, err);
}

/* A folder gets a name from the desk and the time. */
static char *
destination(const Cli *cli, const Options *options)
{
	const char *given = cli->argv[0];
	if (!g_file_test(given, G_FILE_TEST_IS_DIR) && !g_str_has_suffix(given, "/"))
		return g_strdup(given);
	g_autofree char *desk = g_path_get_basename(cli->path);
	g_autofree char *when = time_format_as(cli->now, NULL, "%Y%m%dT%H%M%SZ");
	g_autofree char *name = g_strdup_printf(
	    "%s-%s.tar.gz%s", desk, when, is_encrypted(options) ? ".age" : "");
	return g_build_filename(given, name, NULL);
}

static bool
check_destination(const Cli *cli, const char *path, const char *folder, GError **err)
{
	g_autofree char *real = realpath(folder, NULL);
	if (!real)
		return fail_errno(err, "open %s", folder);
	g_autofree char *desk = realpath(cli->path, NULL);
	if (desk && path_within(real, desk))
		return fail(err, EX_CANTCREAT,
		    "%s is in the desk; name a place outside it", path);
	struct stat status;
	return lstat(path, &status) < 0 || S_ISREG(status.st_mode) ||
	    fail(err, EX_CANTCREAT, "%s is no plain file; for stdout, name '-'", path);
}

/* An earlier backup of that name stays until the new one is whole. */
static bool
save_backup(Cli *cli, const Options *options, const char *path, GError **err)
{
	g_autofree char *folder = g_path_get_dirname(path);
	if (!check_destination(cli, path, folder, err))
		return false;
	G_GNUC_UNUSED g_autoptr(Ticker) ticker = ticker_begin("saving the desk");
	g_autofree char *draft = g_strconcat(path, ".XXXXXX.part", NULL);
	autoclose int dir = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	autoclose int out = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0600);
	if (out < 0)
		return fail_errno(err, "create %s", path);
	bool saved = write_backup(cli, options, out, err) &&
	    ((fsync(out) == 0 && rename(draft, path) == 0 &&
	         (dir < 0 || fsync(dir) == 0)) ||
	        fail_errno(err, "write %s", path));
	if (!saved)
		unlink(draft);
	return saved;
}

bool
cmd_backup(Cli *cli, GError **err)
{
	g_auto(Options) options = { 0 };
	const GOptionEntry entries[] = {
		{ "recipient", 'r', 0, G_OPTION_ARG_STRING_ARRAY, &options.recipients,
		    "Encrypt to this age or SSH public key; may be repeated", "KEY" },
		{ "recipients-file", 'R', 0, G_OPTION_ARG_FILENAME_ARRAY,
		    &options.recipient_files, "Encrypt to the public keys in FILE",
		    "FILE" },
		{ "secrets", 0, 0, G_OPTION_ARG_NONE, &options.secrets,
		    "Include secrets/", NULL },
		{ 0 },
	};
	if (!cli_open_as_caller(cli, entries, 1, 1, err))
		return false;
	if (options.secrets && !is_encrypted(&options))
		report("this backup holds your secrets, unencrypted; see --recipient");
	if (g_str_equal(cli->argv[0], "-"))
		return isatty(STDOUT_FILENO)
		    ? fail(err, EX_USAGE, "a backup is not for a terminal; name a file")
		    : write_backup(cli, &options, -1, err);

	g_autofree char *path = destination(cli, &options);
	if (!save_backup(cli, &options, path, err)) {
		g_prefix_error(err, "no backup was made: ");
		return false;
	}
	puts(path);
	return true;
}
