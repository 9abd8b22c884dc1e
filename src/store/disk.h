/*
 * disk.h - every call by which the store changes the disk.
 *
 * This is the seam at which tests fail or crash the store. Each member behaves
 * as the system call of its name.
 */
#pragma once

#include <sys/types.h>

typedef struct {
	int (*openat)(int dir, const char *path, int flags);
	ssize_t (*pwrite)(int fd, const void *bytes, size_t size, off_t offset);
	int (*ftruncate)(int fd, off_t size);
	int (*fsync)(int fd);
	int (*fdatasync)(int fd);
	int (*syncfs)(int fd);
	int (*renameat2)(
	    int from_dir, const char *from, int to_dir, const char *to, unsigned flags);
	int (*unlinkat)(int dir, const char *path, int flags);
	int (*mkdirat)(int dir, const char *path, mode_t mode);
} Disk;

extern const Disk real_disk;
