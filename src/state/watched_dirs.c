#include "state/watched_dirs.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/layout.h"
#include "sys/fingerprint.h"

/* A folder with more entries is judged by its own times, which miss an edit in place. */
#define MOST_ENTRIES 256

const char *const watched_dirs[WATCHED_DIR_COUNT] = { INBOX_DIR "/new", CONTROL_DIR,
	"approvals/pending", "approvals/approved", OUTBOX_DIR "/queue", ".", "timers",
	"secrets", "memory", "memory/notes", ".git/refs/heads",
	".git/refs/heads/decide" };

guint64
watched_dir_fingerprint(int root, int index)
{
	int fd = file_open_beneath(root, watched_dirs[index], O_RDONLY | O_DIRECTORY);
	return fd < 0
	    ? 0
	    : fingerprint_mix(fingerprint_folder(fd, false, MOST_ENTRIES), index);
}

guint64
watched_dirs_fingerprint(int root)
{
	guint64 sum = 0;
	for (int index = 0; index < WATCHED_DIR_COUNT; index++)
		sum += watched_dir_fingerprint(root, index);
	return sum;
}
