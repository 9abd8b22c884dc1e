/*
 * no_inotify.c - preloaded by tests: inotify has run out of watches while the file
 * $NO_WATCHES exists, and of instances while $NO_INSTANCES does.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/syscall.h>
#include <unistd.h>

static int
is_refused(const char *variable, int cause)
{
	const char *path = getenv(variable);
	if (!path || access(path, F_OK) < 0)
		return 0;
	errno = cause;
	return 1;
}

int
inotify_init1(int flags)
{
	return is_refused("NO_INSTANCES", EMFILE)
	    ? -1
	    : (int)syscall(SYS_inotify_init1, flags);
}

int
inotify_add_watch(int fd, const char *path, uint32_t mask)
{
	return is_refused("NO_WATCHES", ENOSPC)
	    ? -1
	    : (int)syscall(SYS_inotify_add_watch, fd, path, mask);
}
