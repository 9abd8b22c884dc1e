#include "store/spool_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/layout.h"
#include "store/store.h"

static bool
set(int fd, SpoolLock lock, short type, int command)
{
	struct flock range = { .l_type = type, .l_start = lock, .l_len = 1 };
	return TEMP_FAILURE_RETRY(fcntl(fd, command, &range)) == 0;
}

int
spool_lock_open(int root)
{
	return openat(
	    root, LOCKS_FILE, O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

/* Any other failure is the disk's or the mount's, and the work itself will meet it. */
bool
spool_lock_share(int fd, SpoolLock lock, bool wait)
{
	return set(fd, lock, F_RDLCK, wait ? F_OFD_SETLKW : F_OFD_SETLK) ||
	    (errno != EAGAIN && errno != EACCES);
}

void
spool_lock_release(int fd, SpoolLock lock)
{
	int cause = errno;
	set(fd, lock, F_UNLCK, F_OFD_SETLK);
	errno = cause;
}

bool
spool_lock_is_taken(int root, SpoolLock lock)
{
	autoclose int fd = spool_lock_open(root);
	return !spool_lock_share(fd, lock, false);
}

bool
spool_lock_share_upkeep(int root, int *fd)
{
	autoclose int own = spool_lock_open(root);
	if (!spool_lock_share(own, SPOOL_LOCK_UPKEEP, false))
		return false;
	*fd = g_steal_fd(&own);
	return true;
}

bool
spool_lock_take(int fd, SpoolLock lock, GError **err)
{
	return set(fd, lock, F_WRLCK, F_OFD_SETLKW) ||
	    fail_errno(err, "lock " LOCKS_FILE);
}

int
spool_lock_take_turn(int root, GError **err)
{
	if (store_is_leased(root) && !file_exists(root, LOCKS_FILE)) {
		fail(err, EX_TEMPFAIL,
		    "the daemon keeps no " LOCKS_FILE "; restart it first");
		return -1;
	}
	/* A file that root makes here must not shut the desk's owner out. */
	struct stat own, desk;
	autoclose int fd = file_open_beneath(root, LOCKS_FILE, O_RDWR | O_CREAT);
	if (fd < 0 ||
	    (geteuid() == 0 && fstat(fd, &own) == 0 && own.st_uid == 0 && !own.st_size &&
	        own.st_nlink == 1 &&
	        (fstat(root, &desk) < 0 || fchown(fd, desk.st_uid, desk.st_gid) < 0))) {
		fail_errno(err, "open " LOCKS_FILE);
		return -1;
	}
	return spool_lock_take(fd, SPOOL_LOCK_TURN, err) ? g_steal_fd(&fd) : -1;
}
