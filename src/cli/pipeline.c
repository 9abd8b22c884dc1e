#include "cli/pipeline.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/file.h"

static void
die_with_parent(G_GNUC_UNUSED void *data)
{
	prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static bool
reap(const Filter *filter, GPid pid, GError **err)
{
	int status = 0;
	if (waitpid(pid, &status, 0) < 0)
		return fail_errno(err, "wait for %s", filter->argv[0]);
	return status == 0 ||
	    (WIFEXITED(status) && WEXITSTATUS(status) == filter->harmless) ||
	    fail(err, EX_IOERR, "%s failed", filter->argv[0]);
}

/* Of two failures the later filter's is told: the earlier may be its broken pipe. */
bool
pipeline_run(const Filter *filters, int in, int out, GError **err)
{
	const char *name = filters->argv[0];
	bool last = !filters[1].argv;
	g_auto(GStrv) env = g_environ_unsetenv(g_get_environ(), "TAR_OPTIONS");
	g_autoptr(GError) problem = NULL;
	GPid pid = 0;
	int onward = -1;
	if (!g_spawn_async_with_pipes_and_fds(NULL, filters->argv,
	        (const char *const *)env, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
	        die_with_parent, NULL, in, last ? out : -1, -1, NULL, NULL, 0, &pid, NULL,
	        last ? NULL : &onward, NULL, &problem))
		return fail(
		    err, EX_UNAVAILABLE, "%s; is %s installed?", problem->message, name);

	bool rest = last || pipeline_run(filters + 1, onward, out, err);
	close_fdp(&onward);
	return reap(filters, pid, rest ? err : NULL) && rest;
}
