#include "sys/fingerprint.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"

guint64
fingerprint_mix(guint64 hash, guint64 value)
{
	hash = (hash ^ value) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

static guint64
mix_changes(guint64 hash, const struct stat *status)
{
	hash = fingerprint_mix(hash, status->st_size);
	return fingerprint_mix(
	    fingerprint_mix(hash, status->st_ctim.tv_sec), status->st_ctim.tv_nsec);
}

/* Unless deep, a subfolder counts only by its inode. */
static guint64
hash_entry(int dir, const char *name, bool deep, guint most)
{
	struct stat status = { 0 };
	fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW);
	guint64 hash = fingerprint_mix(g_str_hash(name), status.st_ino);
	if (!S_ISDIR(status.st_mode))
		return mix_changes(hash, &status);
	if (!deep)
		return hash;
	int inner = file_open_beneath(dir, name, O_RDONLY | O_DIRECTORY);
	return fingerprint_mix(hash, fingerprint_folder(inner, true, most));
}

guint64
fingerprint_folder(int fd, bool deep, guint most)
{
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	if (!dir)
		return 0;

	/* Sum the entries, since the order of a listing may differ between replicas. */
	guint64 sum = 0, seen = 0;
	for (const struct dirent *entry; seen <= most && (entry = readdir(dir)); seen++)
		if (!file_is_temporary(entry->d_name))
			sum += hash_entry(fd, entry->d_name, deep, most);
	struct stat status;
	if (seen > most && fstat(fd, &status) == 0)
		sum = mix_changes(0, &status);
	closedir(dir);
	return sum;
}
