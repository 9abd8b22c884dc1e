#include "history/git_exec.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

static GStrv
git_command(const char *const *args)
{
	g_autoptr(GStrvBuilder) command = g_strv_builder_new();
	g_strv_builder_add_many(command, "git", "--git-dir=.git", "--work-tree=.",
	    "--literal-pathspecs", NULL);
	/* Keep git's memory from growing with the history. */
	g_strv_builder_add_many(command, "-c", "core.packedGitWindowSize=1m", "-c",
	    "core.packedGitLimit=8m", "-c", "core.deltaBaseCacheLimit=8m", NULL);
	g_strv_builder_addv(command, (const char **)args);
	return g_strv_builder_end(command);
}

static void
die_with_parent(G_GNUC_UNUSED void *data)
{
	prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static void
leave_group(void *data)
{
	setpgid(0, 0);
	die_with_parent(data);
}

static char *
run(const char *path, char **command, const char *verb, GError **err)
{
	g_autofree char *output = NULL;
	g_autofree char *complaint = NULL;
	int status = 0;
	if (!g_spawn_sync(path, command, NULL, G_SPAWN_SEARCH_PATH, die_with_parent, NULL,
	        &output, &complaint, &status, err))
		return NULL;
	if (status != 0) {
		g_autofree char *cause = text_line(complaint, 300);
		fail(err, EX_IOERR, "git %s: %s", verb, cause);
		return NULL;
	}
	return g_steal_pointer(&output);
}

char *
git_exec_run(const char *path, const char *const *args, GError **err)
{
	g_auto(GStrv) command = git_command(args);
	return run(path, command, args[0], err);
}

bool
git_exec_clone(const char *url, const char *branch, const char *path, GError **err)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_strv_builder_add_many(words, "git", "clone", "--quiet", "--depth=1", NULL);
	if (branch)
		g_strv_builder_add_many(words, "--branch", branch, NULL);
	g_strv_builder_add_many(words, "--", url, path, NULL);
	g_auto(GStrv) command = g_strv_builder_end(words);
	g_autofree char *output = run(NULL, command, "clone", err);
	return output != NULL;
}

GPid
git_exec_repack(const char *path, const char *boundaries, GError **err)
{
	/* Without --keep-unreachable, git would try to prune the boundaries, in
	 * .git/shallow. */
	g_auto(GStrv) command = git_command((const char *[]){ "-c", "pack.threads=1",
	    "repack", "--window=3", "-d", "-n", "-q", "--geometric=2",
	    "--keep-unreachable", "--no-write-bitmap-index", NULL });
	/* Unlike --shallow-file, this reaches git's child, which does the walking. */
	g_auto(GStrv) env =
	    g_environ_setenv(g_get_environ(), "GIT_SHALLOW_FILE", boundaries, TRUE);
	GPid pid = 0;
	g_spawn_async(path, command, env,
	    G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
	    leave_group, NULL, &pid, err);
	return pid;
}
