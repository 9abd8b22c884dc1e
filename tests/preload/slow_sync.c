/*
 * slow_sync.c - preloaded by benchmarks and trials, to add an ordinary disk's 5 ms to
 * each sync.
 */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int
slowly(long call, int fd)
{
	nanosleep(&(struct timespec){ .tv_nsec = 5000000 }, NULL);
	return (int)syscall(call, fd);
}

int
fsync(int fd)
{
	return slowly(SYS_fsync, fd);
}

int
fdatasync(int fd)
{
	return slowly(SYS_fdatasync, fd);
}

int
syncfs(int fd)
{
	return slowly(SYS_syncfs, fd);
}
