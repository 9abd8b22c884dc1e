#include "store/disk.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static int
open_private(int dir, const char *path, int flags)
{
	return openat(dir, path, flags | O_CLOEXEC, 0600);
}

const Disk real_disk = {
	.openat = open_private,
	.pwrite = pwrite,
	.ftruncate = ftruncate,
	.fsync = fsync,
	.fdatasync = fdatasync,
	.syncfs = syncfs,
	.renameat2 = renameat2,
	.unlinkat = unlinkat,
	.mkdirat = mkdirat,
};
