#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/id.h"
#include "base/litter.h"
#include "base/text.h"

/* O_NONBLOCK, or opening a FIFO would wait for its writer. */
#define READ_FLAGS (O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

void
close_fdp(const int *fd)
{
	int saved = errno;
	if (*fd >= 0)
		close(*fd);
	errno = saved;
}

static int
open_resolving(int dir, const char *path, int flags, unsigned resolve)
{
	struct open_how how = {
		.flags = flags | O_CLOEXEC,
		.mode = flags & O_CREAT ? 0600 : 0,
		.resolve = resolve,
	};
	return (int)syscall(SYS_openat2, dir, path, &how, sizeof how);
}

int
file_open_beneath(int dir, const char *path, int flags)
{
	return open_resolving(dir, path, flags, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
}

int
file_open_real(const char *path, int flags)
{
	return open_resolving(AT_FDCWD, path, flags, RESOLVE_NO_SYMLINKS);
}

static GBytes *
too_large(const char *name, size_t limit, GError **err)
{
	g_autofree char *most = g_format_size_full(limit, G_FORMAT_SIZE_IEC_UNITS);
	fail(err, EX_DATAERR, "%s is larger than the limit of %s", name, most);
	return NULL;
}

static GBytes *
read_to_end(int fd, const char *name, size_t expected, size_t limit, GError **err)
{
	size_t room = expected + 1, size = 0;
	g_autofree char *bytes = g_malloc(room + 1);
	for (;;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, bytes + size, room - size));
		if (got < 0) {
			fail_errno(err, "read %s", name);
			return NULL;
		}
		if (got == 0)
			break;
		size += got;
		if (size > limit)
			return too_large(name, limit, err);
		if (size == room)
			bytes = g_realloc(bytes, (room *= 2) + 1);
	}
	bytes[size] = '\0';
	return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

GBytes *
file_read_fd(int fd, const char *name, size_t limit, GError **err)
{
	return read_to_end(fd, name, 4 * KIB, limit, err);
}

static GBytes *
read_regular(int fd, const char *path, size_t limit, GError **err)
{
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0) {
		fail_errno(err, "open %s", path);
		return NULL;
	}
	if (!S_ISREG(status.st_mode)) {
		fail(err, EX_DATAERR, "%s is not a regular file", path);
		return NULL;
	}
	if ((size_t)status.st_size > limit)
		return too_large(path, limit, err);
	return read_to_end(fd, path, status.st_size, limit, err);
}

GBytes *
file_read(int dir, const char *path, size_t limit, GError **err)
{
	autoclose int fd = openat(dir, path, READ_FLAGS);
	return read_regular(fd, path, limit, err);
}

GBytes *
file_read_beneath(int dir, const char *path, size_t limit, GError **err)
{
	autoclose int fd = file_open_beneath(dir, path, READ_FLAGS);
	return read_regular(fd, path, limit, err);
}

GBytes *
file_read_real(const char *path, size_t limit, GError **err)
{
	autoclose int fd = file_open_real(path, READ_FLAGS);
	return read_regular(fd, path, limit, err);
}

char *
file_read_text(int dir, const char *path, size_t limit, GError **err)
{
	g_autoptr(GBytes) bytes = file_read(dir, path, limit, err);
	return bytes ? text_decode_strict(bytes, path, err) : NULL;
}

const char *
path_within(const char *path, const char *folder)
{
	size_t length = strlen(folder);
	if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
		return NULL;
	return path + length + (path[length] == '/');
}

bool
file_exists(int dir, const char *path)
{
	return faccessat(dir, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

GPtrArray *
file_list(int dir, const char *path)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *stream = fd < 0 ? NULL : fdopendir(fd);
	if (!stream)
		return names;
	for (const struct dirent *entry; (entry = readdir(stream));)
		if (entry->d_name[0] != '.')
			g_ptr_array_add(names, g_strdup(entry->d_name));
	closedir(stream);
	g_ptr_array_sort(names, text_order);
	return names;
}

bool
file_is_temporary(const char *name)
{
	static const char *const endings[] = { "~", ".swp", ".swx", ".tmp", ".part",
		".crdownload", "___jb_tmp___", "___jb_old___" };
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
		if (g_str_has_suffix(name, endings[i]))
			return true;
	bool emacs = name[0] == '#' && g_str_has_suffix(name, "#");
	bool sed =
	    strlen(name) == 9 && g_str_has_prefix(name, "sed") && !strchr(name, '.');
	bool vim_probe = g_str_equal(name, "4913");
	g_autofree char *original = litter_original(name);
	return name[0] == '.' || emacs || sed || vim_probe ||
	    g_str_has_prefix(name, "~$") || original;
}

/* What root makes in a user's desk must not shut that user out. */
static bool
give_to_owner(int fd, int dir, const char *like)
{
	struct stat status;
	if (geteuid() != 0)
		return true;
	return fstatat(dir, like, &status, 0) == 0 &&
	    (status.st_uid == 0 || fchown(fd, status.st_uid, status.st_gid) == 0);
}

static bool
make_dir(int dir, const char *path, const char *parent)
{
	if (mkdirat(dir, path, 0700) < 0)
		return errno == EEXIST;
	autoclose int made =
	    openat(dir, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return made >= 0 && give_to_owner(made, dir, parent);
}

bool
file_make_dirs(int dir, const char *path, GError **err)
{
	g_autofree char *parent = g_path_get_dirname(path);
	if (make_dir(dir, path, parent))
		return true;
	if (errno != ENOENT || !strchr(path, '/'))
		return fail_errno(err, "create %s", path);
	return file_make_dirs(dir, parent, err) &&
	    (make_dir(dir, path, parent) || fail_errno(err, "create %s", path));
}

bool
file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = TEMP_FAILURE_RETRY(
		    write(fd, (const char *)bytes + done, size - done));
		if (put < 0)
			return false;
		done += put;
	}
	return true;
}

bool
file_deliver(int dir, const char *tmp, const char *path, const void *bytes, size_t size,
    GError **err)
{
	g_autofree char *unique = id_random(ID_LENGTH);
	g_autofree char *draft = g_strdup_printf("%s/.%s", tmp, unique);
	autoclose int fd =
	    openat(dir, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail_errno(err, "create a file in %s", tmp);

	/* Closed first: the inbox leaves a file alone while it has a writer. */
	if (!give_to_owner(fd, dir, tmp) || !file_write_all(fd, bytes, size) ||
	    fsync(fd) < 0 || close(g_steal_fd(&fd)) < 0 ||
	    renameat(dir, draft, dir, path) < 0) {
		fail_errno(err, "write %s", path);
		unlinkat(dir, draft, 0);
		return false;
	}

	/* A name is not durable until its directory is. */
	g_autofree char *parent = g_path_get_dirname(path);
	autoclose int parent_fd = openat(dir, parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return (parent_fd >= 0 && fsync(parent_fd) == 0) ||
	    fail_errno(err, "sync %s", parent);
}

char *
file_beside_program(const char *name)
{
	g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *dir = g_path_get_dirname(program ? program : ".");
	return g_build_filename(dir, name, NULL);
}

GBytes *
bytes_take_text(char *text)
{
	return g_bytes_new_take(text, strlen(text));
}

bool
file_remove_tree(int dir, const char *path, GError **err)
{
	if (unlinkat(dir, path, 0) == 0 || errno == ENOENT)
		return true;
	int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *entries = fd < 0 ? NULL : fdopendir(fd);
	if (!entries)
		return fail_errno(err, "remove %s", path);
	bool emptied = true;
	for (const struct dirent *entry; emptied && (entry = readdir(entries));)
		emptied = g_str_equal(entry->d_name, ".") ||
		    g_str_equal(entry->d_name, "..") ||
		    file_remove_tree(fd, entry->d_name, err);
	closedir(entries);
	return emptied &&
	    (unlinkat(dir, path, AT_REMOVEDIR) == 0 ||
	        fail_errno(err, "remove %s", path));
}
