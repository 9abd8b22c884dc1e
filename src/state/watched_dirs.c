#include "state/watched_dirs.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/layout.h"

/* A folder with more entries is judged by its own times, which miss an edit in place. */
#define MOST_ENTRIES 256

const char *const watched_dirs[WATCHED_DIR_COUNT] = { INBOX_DIR "/new", CONTROL_DIR,
	"approvals/pending", "approvals/approved", OUTBOX_DIR "/queue", ".", "timers",
	"secrets", "memory", "memory/notes", ".git/refs/heads",
	".git/refs/heads/decide" };

static guint64
mix(guint64 hash, guint64 value)
{
	hash = (hash ^ value) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

static guint64
mix_changes(guint64 hash, const struct stat *status)
{
	return mix(mix(mix(hash, status->st_size), status->st_ctim.tv_sec),
	    status->st_ctim.tv_nsec);
}

/* A subfolder counts only by its inode: its contents are watched apart, or not at all. */
static guint64
hash_entry(int dir, const char *name)
{
	struct stat status = { 0 };
	fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW);
	guint64 hash = mix(g_str_hash(name), status.st_ino);
	return S_ISDIR(status.st_mode) ? hash : mix_changes(hash, &status);
}

guint64
watched_dir_fingerprint(int root, int index)
{
	int fd = file_open_beneath(root, watched_dirs[index], O_RDONLY | O_DIRECTORY);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	if (!dir)
		return 0;

	/* Entries are summed, since the order of a listing may differ between replicas.
	 */
	guint64 sum = 0;
	int seen = 0;
	for (const struct dirent *entry; seen <= MOST_ENTRIES && (entry = readdir(dir));
	     seen++)
		sum +=
		    file_is_temporary(entry->d_name) ? 0 : hash_entry(fd, entry->d_name);
	struct stat status;
	if (seen > MOST_ENTRIES && fstat(fd, &status) == 0)
		sum = mix_changes(0, &status);
	closedir(dir);
	return mix(sum, index);
}

guint64
watched_dirs_fingerprint(int root)
{
	guint64 sum = 0;
	for (int index = 0; index < WATCHED_DIR_COUNT; index++)
		sum += watched_dir_fingerprint(root, index);
	return sum;
}
