#include "cli/quiesce.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/file.h"
#include "base/layout.h"
#include "store/store.h"

static bool
wait_for_daemon_exit(Cli *cli, int lock, GError **err)
{
	if (lock < 0 || flock(lock, LOCK_EX) < 0)
		return fail_errno(err, "lock " FORMAT_FILE);
	if (!store_is_leased(cli->root))
		return true;
	g_autoptr(Watch) watch = cli_watch(cli, CONTROL_DIR, err);
	if (!watch || !cli_order(cli, json_pack("{ss}", "command", "step-aside"), err))
		return false;
	while (store_is_leased(cli->root))
		cli_wait();
	return true;
}

int
cli_quiesce(Cli *cli, GError **err)
{
	if (!layout_make_dirs(cli->root, err))
		return -1;
	/* A file, since a shared mount keeps the lock of a folder to one machine. */
	autoclose int lock = openat(cli->root, FORMAT_FILE, O_RDONLY | O_CLOEXEC);
	return wait_for_daemon_exit(cli, lock, err) ? g_steal_fd(&lock) : -1;
}
