/*
 * shared.c - preloaded by tests, to make nightdesk take its disk for a shared mount.
 *
 * With SHARED_DEAF set, inotify hears nothing, as if all were written on other machines.
 */
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

int
fstatfs(int fd, struct statfs *system)
{
	int status = (int)syscall(SYS_fstatfs, fd, system);
	system->f_type = NFS_SUPER_MAGIC;
	return status;
}

int
inotify_add_watch(int fd, const char *path, uint32_t mask)
{
	if (getenv("SHARED_DEAF"))
		mask = (mask & ~IN_ALL_EVENTS) | IN_DELETE_SELF;
	return (int)syscall(SYS_inotify_add_watch, fd, path, mask);
}
