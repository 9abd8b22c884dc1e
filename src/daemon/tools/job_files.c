#include "daemon/tools/job_files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/workdir.h"

#define JOBS_DIR "jobs"
#define TAIL_BYTES 4000

static int
make_folder(int parent, const char *name)
{
	mkdirat(parent, name, 0700);
	return file_open_beneath(parent, name, O_PATH | O_DIRECTORY);
}

/* Renames the file into place, so that a reader never finds it empty. */
static bool
write_line(int dir, const char *name, const char *text)
{
	g_autofree char *line = g_strconcat(text, "\n", NULL),
	                *draft = g_strconcat(".", name, NULL);
	unlinkat(dir, draft, 0);
	autoclose int fd = file_open_beneath(dir, draft, O_WRONLY | O_CREAT | O_EXCL);
	return fd >= 0 && file_write_all(fd, line, strlen(line)) && fsync(fd) == 0 &&
	    renameat(dir, draft, dir, name) == 0;
}

bool
job_files_create(JobFiles *files, const Call *call, const char *name, GError **err)
{
	g_autofree char *work = workdir_root(call->desk->path);
	g_autofree char *path = workdir_real_path(work, call->folder);
	autoclose int folder = file_open_real(path, O_PATH | O_DIRECTORY);
	autoclose int jobs = make_folder(folder, JOBS_DIR);
	files->dir = make_folder(jobs, name);
	files->output =
	    file_open_beneath(files->dir, "output", O_RDONLY | O_CREAT | O_EXCL);
	files->output_path = g_build_filename(JOBS_DIR, name, "output", NULL);
	return (files->output >= 0 &&
	           write_line(files->dir, "command", field_str(call->args, "command"))) ||
	    fail(err, EX_CANTCREAT,
	        "cannot write in %s/" JOBS_DIR ", which must be a folder", path);
}

void
job_files_clear(JobFiles *files)
{
	close_fdp(&files->dir);
	close_fdp(&files->output);
	g_free(files->output_path);
}

char *
job_files_dir(const JobFiles *files)
{
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", files->dir);
	g_autofree char *path = g_file_read_link(link, NULL);
	return g_utf8_make_valid(path ?: "", -1);
}

char *
job_files_tail(const JobFiles *files, const Secrets *secrets)
{
	struct stat status = { 0 };
	fstat(files->output, &status);
	char bytes[TAIL_BYTES];
	off_t offset = MAX(status.st_size - TAIL_BYTES, 0);
	ssize_t size = pread(files->output, bytes, sizeof bytes, offset);
	if (size <= 0)
		return g_strdup("");
	/* Start at a whole line if possible: half a secret would not be redacted. */
	const char *newline = offset ? memchr(bytes, '\n', size - 1) : NULL;
	const char *start = newline ? newline + 1 : bytes;
	g_autofree char *text = text_decode(start, bytes + size - start, NULL);
	return secrets_redact(secrets, g_strchomp(text));
}

void
job_files_set_status(int dir, const char *status)
{
	if (!write_line(dir, "status", status))
		unlinkat(dir, "status", 0);
	autoclose int folder = openat(dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	fsync(folder);
}
