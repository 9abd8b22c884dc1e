#include "sys/file_times.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"

#define BLOCK_SIZE 512

/* For more, one syncfs() is quicker, though it waits for other programs' data too. */
#define FEW_FILES 32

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

static FTS *
walk_begin(const char *path)
{
	return fts_open(
	    (char *[]){ (char *)path, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FTS, fts_close)

static const FTSENT *
next_changed(FTS *walk, gint64 since)
{
	for (const FTSENT *entry; walk && (entry = fts_read(walk));)
		if ((entry->fts_info == FTS_F || entry->fts_info == FTS_D) &&
		    file_times_changed(entry->fts_statp) >= since)
			return entry;
	return NULL;
}

guint64
file_times_bytes_since(const char *path, gint64 since)
{
	g_autoptr(FTS) walk = walk_begin(path);
	guint64 bytes = 0;
	for (const FTSENT *entry; (entry = next_changed(walk, since));)
		bytes += (guint64)entry->fts_statp->st_blocks * BLOCK_SIZE;
	return bytes;
}

bool
file_times_sync_since(const char *path, gint64 since)
{
	g_autoptr(FTS) walk = walk_begin(path);
	int count = 0;
	for (const FTSENT *entry; (entry = next_changed(walk, since));) {
		autoclose int fd = file_open_real(entry->fts_path, O_RDONLY | O_NONBLOCK);
		if (fd >= 0 && ++count > FEW_FILES)
			return syncfs(fd) == 0;
		if (fd >= 0 && fsync(fd) < 0 && errno != EINVAL)
			return false;
	}
	return true;
}
