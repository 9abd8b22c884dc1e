#include "sys/file_times.h"

#include <fts.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define BLOCK_SIZE 512

static gint64
nanoseconds(struct timespec time)
{
	return time.tv_sec * G_GINT64_CONSTANT(1000000000) + time.tv_nsec;
}

/* The system call, since a preloaded library that shifts our clock leaves files' alone.
 */
static gint64
kernel_time(clockid_t clock)
{
	struct timespec now = { 0 };
	syscall(SYS_clock_gettime, clock, &now);
	return nanoseconds(now);
}

gint64
file_times_before(void)
{
	return kernel_time(CLOCK_REALTIME_COARSE);
}

gint64
file_times_after(void)
{
	return kernel_time(CLOCK_REALTIME);
}

gint64
file_times_changed(const struct stat *status)
{
	return nanoseconds(status->st_ctim);
}

guint64
file_times_bytes_since(const char *path, gint64 since)
{
	FTS *walk =
	    fts_open((char *[]){ (char *)path, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	guint64 bytes = 0;
	for (const FTSENT *entry; walk && (entry = fts_read(walk));)
		if ((entry->fts_info == FTS_F || entry->fts_info == FTS_D) &&
		    file_times_changed(entry->fts_statp) >= since)
			bytes += (guint64)entry->fts_statp->st_blocks * BLOCK_SIZE;
	if (walk)
		fts_close(walk);
	return bytes;
}
