/*
 * faults.c - preloaded by tests, to make the disk let nightdesk down.
 *
 * It counts the calls that change a file system, those of libgit2 and SQLite
 * too. At the FAULT_AT'th it appends the call to the file FAULT_LOG, and does
 * what FAULT says:
 *
 *	crash     kill -9, before the call; of a write, half lands
 *	EIO       this call fails
 *	ENOSPC    this call fails, and every later one that needs room
 *	lapse     its locks are lost, and it stops; once continued, it makes the call
 *	none      nothing; and every call is appended
 *
 * The programs that nightdeskd starts are spared.
 *
 * With FAULT_FROM, the count starts at the first call in which that text occurs.
 *
 * With FAULT_AT=recovery the program is started over and over, and each time is
 * struck at the first call of its recovery that the file FAULT_TALLY does not hold.
 * A call is known by its name, its path, and how many such came before it in that
 * start. After each start, stderr gets a form feed and a line with its wait status.
 *
 * With FAULT_NO_SYNC set, syncs succeed and do nothing.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOT_YET LONG_MAX
#define HASHES 4194301

typedef struct {
	atomic_int strikes;
	atomic_ushort struck[HASHES]; /* how many calls of each description */
} Tally;

static atomic_long calls, fault_at;
static int fault; /* an errno, or 0 to crash */
static bool no_sync, tracing, lapses;
static const char *count_from;
static Tally *tally;

/* Returns in each start. A fork spares it the loading of its libraries. */
static void
besiege(void)
{
	int fd = (int)syscall(SYS_openat, AT_FDCWD, getenv("FAULT_TALLY"),
	    O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	syscall(SYS_ftruncate, fd, sizeof *tally);
	tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	for (int starts = tally->strikes; tally->strikes == starts; starts++) {
		if (fork() == 0) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			return;
		}
		int status = -1;
		wait(&status);
		fprintf(stderr, "\f%d\n", status);
	}
	_exit(0);
}

__attribute__((constructor)) static void
read_orders(void)
{
	const char *kind = getenv("FAULT"), *at = getenv("FAULT_AT");
	no_sync = getenv("FAULT_NO_SYNC");
	if (!kind || !at || !strstr(program_invocation_short_name, "nightdesk"))
		return;
	bool recovery = strcmp(at, "recovery") == 0;
	count_from = getenv("FAULT_FROM");
	tracing = strcmp(kind, "none") == 0;
	lapses = strcmp(kind, "lapse") == 0;
	fault_at = recovery || tracing ? NOT_YET : strtol(at, NULL, 10);
	fault = strcmp(kind, "EIO") == 0 ? EIO : strcmp(kind, "ENOSPC") == 0 ? ENOSPC : 0;
	if (strcmp(program_invocation_short_name, "nightdeskd") == 0)
		unsetenv("FAULT_AT");
	if (recovery)
		besiege();
}

static void
describe(char *line, size_t size, const char *call, int fd, const char *path)
{
	char link[32], place[1024] = "";
	snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
	if ((path && *path == '/') || readlink(link, place, sizeof place - 1) < 0)
		place[0] = '\0';
	snprintf(line, size, "%s %s%s%s\n", call, place, *place && path ? "/" : "",
	    path ? path : "");
}

static void
record(const char *line)
{
	long log = syscall(SYS_openat, AT_FDCWD, getenv("FAULT_LOG"),
	    O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	syscall(SYS_write, log, line, strlen(line));
	syscall(SYS_close, log);
}

/* The store has recovered once it commits anew, and git once it is written to. */
static bool
strikes_recovery(const char *line, long number)
{
	static atomic_ushort made[HASHES];
	static atomic_bool store_is_through, git_is_through;
	bool in_git = strstr(line, "/.git");
	atomic_bool *through = in_git ? &git_is_through : &store_is_through;
	if (*through)
		return false;
	*through = strstr(line, in_git ? "write " : "fdatasync ") == line;

	/* A pack or a draft may have another name each time. */
	unsigned hash = 0;
	const char *name = strrchr(line, '/') ?: line;
	bool is_draft = name[1] == '.' && strlen(name) == strlen("/.0123456789abcdef\n");
	const char *end = is_draft ? name : strstr(line, "/pack-");
	for (const char *p = line; *p && p != end; p++)
		hash = (hash * 257 + (unsigned char)*p) % HASHES;
	if (++made[hash] <= tally->struck[hash] ||
	    !atomic_compare_exchange_strong(&fault_at, &(long){ NOT_YET }, number))
		return false;
	tally->struck[hash]++;
	tally->strikes++;
	return true;
}

/* Pipes, sockets, files without a name and stderr are not the disk. */
static bool
is_on_disk(int fd)
{
	struct stat status;
	return fd > STDERR_FILENO && fstat(fd, &status) == 0 && status.st_nlink &&
	    (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

/* As on GlusterFS after a cut: a descriptor that had a lock fails, and all else works. */
static void
lapse(void)
{
	for (int fd = STDERR_FILENO + 1; fd < 256; fd++) {
		char path[32], facts[1024] = "";
		snprintf(path, sizeof path, "/proc/self/fdinfo/%d", fd);
		int info = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
		bool locked =
		    read(info, facts, sizeof facts - 1) > 0 && strstr(facts, "lock:");
		close(info);
		if (!locked)
			continue;
		snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
		int dead = (int)syscall(SYS_openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
		dup3(dead, fd, O_CLOEXEC);
		close(dead);
	}
	raise(SIGSTOP);
}

/* Counts a call on a path within fd or, if that is NULL, on fd itself. */
static bool
is_struck(const char *call, int fd, const char *path)
{
	if (!fault_at || (!path && !is_on_disk(fd)))
		return false;
	char line[2048];
	describe(line, sizeof line, call, fd, path);
	if (!calls && count_from && !strstr(line, count_from))
		return false;
	long number = ++calls;
	if (number > fault_at)
		return fault == ENOSPC && strcmp(call, "unlink") != 0 &&
		    strcmp(call, "ftruncate") != 0;

	bool struck = tally ? strikes_recovery(line, number) : number == fault_at;
	if (struck || tracing)
		record(line);
	if (struck && lapses)
		lapse();
	return struck && !lapses;
}

static int
strike(void)
{
	if (!fault)
		kill(getpid(), SIGKILL);
	errno = fault;
	return -1;
}

ssize_t
write(int fd, const void *bytes, size_t size)
{
	if (!is_struck("write", fd, NULL))
		return syscall(SYS_write, fd, bytes, size);
	if (fault != ENOSPC)
		syscall(SYS_write, fd, bytes, size / 2);
	return strike();
}

ssize_t
pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
	if (!is_struck("write", fd, NULL))
		return syscall(SYS_pwrite64, fd, bytes, size, offset);
	if (fault != ENOSPC)
		syscall(SYS_pwrite64, fd, bytes, size / 2, offset);
	return strike();
}

ssize_t
pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
	return pwrite(fd, bytes, size, offset);
}

int
ftruncate(int fd, off_t size)
{
	return is_struck("ftruncate", fd, NULL) ? strike()
	                                        : (int)syscall(SYS_ftruncate, fd, size);
}

static int
sync_by(long number, const char *call, int fd)
{
	return is_struck(call, fd, NULL) ? strike()
	    : no_sync                    ? 0
	                                 : (int)syscall(number, fd);
}

int
fsync(int fd)
{
	return sync_by(SYS_fsync, "fsync", fd);
}

int
fdatasync(int fd)
{
	return sync_by(SYS_fdatasync, "fdatasync", fd);
}

int
syncfs(int fd)
{
	return sync_by(SYS_syncfs, "syncfs", fd);
}

static bool
exists(int dir, const char *path)
{
	return faccessat(dir, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

int
renameat2(int from_dir, const char *from, int to_dir, const char *to, unsigned flags)
{
	return exists(from_dir, from) && is_struck("rename", from_dir, from)
	    ? strike()
	    : (int)syscall(SYS_renameat2, from_dir, from, to_dir, to, flags);
}

int
renameat(int from_dir, const char *from, int to_dir, const char *to)
{
	return renameat2(from_dir, from, to_dir, to, 0);
}

int
rename(const char *from, const char *to)
{
	return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int
linkat(int from_dir, const char *from, int to_dir, const char *to, int flags)
{
	return is_struck("link", to_dir, to)
	    ? strike()
	    : (int)syscall(SYS_linkat, from_dir, from, to_dir, to, flags);
}

int
link(const char *from, const char *to)
{
	return linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int
unlinkat(int dir, const char *path, int flags)
{
	return exists(dir, path) && is_struck("unlink", dir, path)
	    ? strike()
	    : (int)syscall(SYS_unlinkat, dir, path, flags);
}

int
unlink(const char *path)
{
	return unlinkat(AT_FDCWD, path, 0);
}

int
mkdirat(int dir, const char *path, mode_t mode)
{
	return !exists(dir, path) && is_struck("mkdir", dir, path)
	    ? strike()
	    : (int)syscall(SYS_mkdirat, dir, path, mode);
}

int
mkdir(const char *path, mode_t mode)
{
	return mkdirat(AT_FDCWD, path, mode);
}

static int
open_with(int dir, const char *path, int flags, va_list rest)
{
	mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
	return flags & O_CREAT && !exists(dir, path) && is_struck("create", dir, path)
	    ? strike()
	    : (int)syscall(SYS_openat, dir, path, flags, mode);
}

int
openat(int dir, const char *path, int flags, ...)
{
	va_list rest;
	va_start(rest, flags);
	int fd = open_with(dir, path, flags, rest);
	va_end(rest);
	return fd;
}

int
open(const char *path, int flags, ...)
{
	va_list rest;
	va_start(rest, flags);
	int fd = open_with(AT_FDCWD, path, flags, rest);
	va_end(rest);
	return fd;
}

/* What libraries that are built for large files call. */
int open64(const char *path, int flags, ...) __attribute__((alias("open")));
