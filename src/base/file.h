/*
 * file.h - files, by a path relative to an open directory.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

/* Closes a descriptor at the end of its scope; ignores -1 and keeps errno. */
#define autoclose __attribute__((cleanup(close_fdp)))
void close_fdp(const int *fd);

/* openat(), but beneath dir and through no symlink: for paths that others chose. */
int file_open_beneath(int dir, const char *path, int flags);

/* Everything up to the end of fd. A NUL follows the bytes. name is for errors. */
GBytes *file_read_fd(int fd, const char *name, size_t limit, GError **err);

/* A regular file of at most limit bytes. A NUL follows the bytes. */
GBytes *file_read(int dir, const char *path, size_t limit, GError **err);
GBytes *file_read_beneath(int dir, const char *path, size_t limit, GError **err);

/* Open and read by an absolute path, through no symlink. */
int file_open_real(const char *path, int flags);
GBytes *file_read_real(const char *path, size_t limit, GError **err);

/* A file that must be UTF-8, as text_decode_strict() gives it. */
char *file_read_text(int dir, const char *path, size_t limit, GError **err);

/* What follows folder and its slash in path ("" for folder itself), or NULL. */
const char *path_within(const char *path, const char *folder);

bool file_exists(int dir, const char *path);

/* A directory's names, sorted, without dotfiles. Empty if it cannot be read. */
GPtrArray *file_list(int dir, const char *path);

/* Whether a name is a dotfile, a conflict copy, or a draft of an editor or a download. */
bool file_is_temporary(const char *name);

/* mkdir -p, private to the owner. Root's folder goes to the owner of its parent. */
bool file_make_dirs(int dir, const char *path, GError **err);

/* rm -r, through no symlink. A path that is not there is fine. */
bool file_remove_tree(int dir, const char *path, GError **err);

/* False, with errno set, unless all of it was written. */
bool file_write_all(int fd, const void *bytes, size_t size);

/*
 * Writes bytes in the directory tmp, then renames them to path. On success the
 * file survives power loss. Root's file goes to the owner of tmp.
 */
bool file_deliver(int dir, const char *tmp, const char *path, const void *bytes,
    size_t size, GError **err);

/* The path of one of our programs, or of "share/...". */
char *file_beside_program(const char *name);

/* The bytes of a string, which it takes. */
GBytes *bytes_take_text(char *text);
