#include "cli/probe.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/layout.h"
#include "store/store.h"

#define PATIENCE_SECONDS 10

bool
cli_probe_daemon(Cli *cli, GError **err)
{
	if (!store_is_leased(cli->root))
		return true;
	if (faccessat(cli->root, INBOX_DIR "/new", R_OK | W_OK | X_OK, AT_EACCESS) < 0)
		return fail_errno(err, "no event can be taken from " INBOX_DIR "/new");
	g_autoptr(GError) problem = NULL;
	if (cli_order_within(cli, json_pack("{ss}", "command", "ping"),
	        PATIENCE_SECONDS * G_TIME_SPAN_SECOND, &problem))
		return true;
	if (error_status(problem) != EX_TEMPFAIL)
		return fail(
		    err, EX_IOERR, "the desk cannot be written: %s", problem->message);
	return fail(err, EX_TEMPFAIL,
	    "the daemon has not answered in %d seconds, so it is stopped or its disk hangs; "
	    "continue or restart it, which loses nothing",
	    PATIENCE_SECONDS);
}
