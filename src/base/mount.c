#include "base/mount.h"

#include <linux/magic.h>
#include <sys/vfs.h>

bool
mount_is_shared(int fd)
{
	struct statfs system;
	return fstatfs(fd, &system) == 0 &&
	    (system.f_type == FUSE_SUPER_MAGIC || system.f_type == NFS_SUPER_MAGIC ||
	        system.f_type == CEPH_SUPER_MAGIC);
}
