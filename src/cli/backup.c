/*
 * backup.c - `nightdesk backup`.
 *
 * A backup is a tar of a desk at rest, with one order added: see control_restored().
 * The daemon stands aside only while tar copies to the desk's own disk; what may be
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
#include "cli/quiesce.h"
#include "cli/ticker.h"

/* tar's status if a file changed as it was read, as the inbox may at any time. */
#define TAR_SAW_CHANGE 1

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

static GStrv
tar_command(const Cli *cli, const Options *options)
{
	g_autofree char *skel = file_beside_program("share/skel");
	g_autoptr(GStrvBuilder) tar = g_strv_builder_new();
	g_strv_builder_add_many(tar, "tar", "--create", "--file=-", "--sparse",
	    "--warning=no-file-changed", "--warning=no-file-removed",
	    "--warning=no-file-ignored", "--no-unquote", "--anchored",
	    "--exclude=./lost+found", "--exclude=./" CACHE_DIR "/*",
	    "--exclude=./" CONTROL_DIR "/*", "--exclude=./" INBOX_DIR "/tmp/*",
	    "--exclude=./spool/asleep", "--exclude=./spool/awake", NULL);
	if (!options->secrets)
		g_strv_builder_add(tar, "--exclude=./secrets");

	g_strv_builder_add_many(tar,
	    "--transform=flags=r;s,^restored.json$,./" RESTORED_ORDER ",", "-C", skel,
	    "restored.json", "-C", cli->path, ".", NULL);
	return g_strv_builder_end(tar);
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
	g_auto(GStrv) tar = tar_command(cli, options);
	autoclose int hold = cli_quiesce(cli, err);
	autoclose int copy = hold < 0 ? -1 : open_scratch(cli, err);
	const Filter filters[] = { { (const char **)tar, TAR_SAW_CHANGE }, { 0 } };
	if (copy < 0 || !pipeline_run(filters, -1, copy, err))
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
