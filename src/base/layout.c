#include "base/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/id.h"

static bool
check_format(int root, const char *path, GError **err)
{
	if (root < 0 && errno != ENOENT)
		return fail_errno(err, "open %s", path);
	if (root < 0 || !file_exists(root, FORMAT_FILE))
		return fail(err, EX_NOINPUT,
		    "no desk at %s; create one with 'nightdesk init %s'", path, path);

	g_autofree char *text = file_read_text(root, FORMAT_FILE, KIB, err);
	guint64 version = 0;
	if (!text)
		return false;
	if (!g_ascii_string_to_unsigned(
	        g_strstrip(text), 10, 1, G_MAXINT, &version, NULL))
		return fail(
		    err, EX_DATAERR, "%s/" FORMAT_FILE " holds no format version", path);
	if (version > FORMAT_VERSION)
		return fail(err, EX_DATAERR,
		    "the desk at %s has format %s, and this nightdesk knows only up to %d; upgrade it",
		    path, text, FORMAT_VERSION);
	return true;
}

bool
layout_write_format(int root, GError **err)
{
	ssize_t size = strlen(FORMAT_TEXT);
	autoclose int fd = openat(root, FORMAT_FILE, O_WRONLY | O_CLOEXEC);
	return (fd >= 0 && pwrite(fd, FORMAT_TEXT, size, 0) == size &&
	           ftruncate(fd, size) == 0 && fsync(fd) == 0) ||
	    fail_errno(err, "write " FORMAT_FILE);
}

static bool
refuse_links(int root, const char *const *folders, GError **err)
{
	struct stat status;
	for (; *folders; folders++)
		if (fstatat(root, *folders, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    S_ISLNK(status.st_mode))
			return fail(err, EX_CONFIG,
			    "%s is a symbolic link, through which nightdesk writes nothing; "
			    "put the folder itself there, and a link to it in the other place",
			    *folders);
	return true;
}

bool
layout_check_spool(int root, GError **err)
{
	static const char *const folders[] = { INBOX_DIR, INBOX_DIR "/new",
		INBOX_DIR "/cur", INBOX_DIR "/dead", OUTBOX_DIR, OUTBOX_DIR "/queue",
		OUTBOX_DIR "/new", OUTBOX_DIR "/cur", OUTBOX_DIR "/dead", THREADS_DIR,
		PROMPTS_DIR, MEDIA_DIR, CONTROL_DIR, LIVE_DIR, STAGE_DIR, NULL };
	return refuse_links(root, folders, err);
}

bool
layout_check_links(int root, GError **err)
{
	static const char *const folders[] = { MEMORY_DIR, "memory/notes",
		"memory/private", "memory/tasks", "memory/skills", "memory/sent",
		"approvals", "approvals/pending", "approvals/approved",
		"approvals/rejected", "approvals/closed", "timers", "work", KEPT_DIR,
		NULL };
	return layout_check_spool(root, err) && refuse_links(root, folders, err);
}

int
layout_open(const char *path, GError **err)
{
	autoclose int root = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return check_format(root, path, err) &&
	        refuse_links(root, (const char *[]){ "spool", NULL }, err)
	    ? g_steal_fd(&root)
	    : -1;
}

bool
layout_make_dirs(int root, GError **err)
{
	static const char *const dirs[] = {
		INBOX_DIR "/tmp",
		INBOX_DIR "/new",
		INBOX_DIR "/cur",
		INBOX_DIR "/dead",
		OUTBOX_DIR "/tmp",
		OUTBOX_DIR "/queue",
		OUTBOX_DIR "/new",
		OUTBOX_DIR "/cur",
		OUTBOX_DIR "/dead",
		THREADS_DIR,
		CONTROL_DIR,
		LIVE_DIR,
		CACHE_DIR,
		STAGE_DIR,
		"memory/private",
		"secrets",
		"work",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(dirs); i++)
		if (!file_make_dirs(root, dirs[i], err))
			return false;
	return true;
}

bool
layout_is_program(const char *path)
{
	return g_str_has_prefix(path, "tools/") &&
	    (g_str_has_suffix(path, "/run") || g_str_has_suffix(path, "/check"));
}

char *
layout_transcript(const char *thread)
{
	g_autofree char *name = id_escape(thread);
	return g_strconcat(THREADS_DIR "/", name, ".jsonl", NULL);
}

char *
layout_thread_of(const char *path)
{
	const char *name = path_within(path, THREADS_DIR);
	return name && g_str_has_suffix(name, ".jsonl")
	    ? g_uri_unescape_segment(name, strrchr(name, '.'), NULL)
	    : NULL;
}
