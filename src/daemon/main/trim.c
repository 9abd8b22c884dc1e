#include "daemon/main/trim.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/carry_over.h"
#include "base/file.h"
#include "base/id.h"
#include "base/layout.h"
#include "daemon/run/scheduler.h"
#include "state/replay.h"

/* Old sessions that are this part of a file are worth a rewrite at once. */
#define WORTHWHILE_DIVISOR 4

struct Trim {
	int root;
	char *path, *draft;
	off_t size;
	ino_t inode;
};

void
trim_free(Trim *trim)
{
	unlinkat(trim->root, trim->draft, 0);
	g_free(trim->path);
	g_free(trim->draft);
	g_free(trim);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trim, trim_free)

/* The record at cut, as a first line: it must sum up those that go. */
static char *
first_line(Transcript *transcript, off_t cut)
{
	transcript_seek(transcript, cut);
	g_autoptr(json_t) session = transcript_next(transcript, NULL);
	off_t rest = transcript_offset(transcript);
	if (!replay_can_start_at(session)) {
		g_autoptr(Thread) thread = thread_new("");
		if (!replay_transcript(transcript, cut, thread, NULL))
			return NULL;
		json_object_set_new(session, "carried", carry_over_take(thread));
		transcript_seek(transcript, rest);
	}
	return json_to_text(session);
}

/* The stage is emptied at each start, so a crash leaves no draft behind. */
static bool
write_draft(const Trim *trim, Transcript *transcript, const char *first)
{
	int fd = openat(
	    trim->root, trim->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");
	if (!out)
		return false;
	size_t size = strlen(first);
	for (const char *line = first; line; line = transcript_line(transcript, &size)) {
		fwrite(line, 1, size, out);
		fputc('\n', out);
	}
	bool written = fflush(out) == 0 && !ferror(out) && fsync(fd) == 0;
	return fclose(out) == 0 && written && transcript_offset(transcript) == trim->size;
}

Trim *
trim_prepare(int root, const char *path, Time limit, GTimeSpan slack)
{
	g_autoptr(Transcript) transcript = transcript_open(root, path, NULL);
	if (!transcript)
		return NULL;
	off_t size = transcript_size(transcript);
	g_autoptr(json_t) oldest = transcript_next(transcript, "session");
	off_t after_oldest = transcript_offset(transcript);

	/* The first session to stay is that of the first input after the runs that ended
	 * by then. */
	off_t cut = transcript_find_back(transcript, size, "end", record_is_by, &limit);
	transcript_seek(transcript, MAX(cut, 0));
	json_decref(transcript_next(transcript, "input"));
	cut = cut < 0 ? -1
	              : transcript_find_back(transcript, transcript_offset(transcript),
	                    "session", NULL, NULL);
	if (cut < after_oldest ||
	    (cut < size / WORTHWHILE_DIVISOR && record_time(oldest) > limit - slack))
		return NULL;

	g_autofree char *id = id_random(ID_LENGTH), *first = first_line(transcript, cut);
	g_autoptr(Trim) trim = g_new(Trim, 1);
	*trim = (Trim){ root, g_strdup(path), g_strconcat(STAGE_DIR "/trim.", id, NULL),
		size, transcript_inode(transcript) };
	return first && write_draft(trim, transcript, first) ? g_steal_pointer(&trim)
	                                                     : NULL;
}

bool
trim_install(Trim *trim, Desk *desk)
{
	g_autofree char *thread = layout_thread_of(trim->path);
	struct stat now;
	if ((thread && scheduler_find(desk, thread)) ||
	    fstatat(desk->root, trim->path, &now, 0) < 0 || now.st_size != trim->size ||
	    now.st_ino != trim->inode || !store_confirm(desk->store))
		return false;
	/* The new name must be durable before any append at the new offsets is. */
	if (renameat(desk->root, trim->draft, desk->root, trim->path) == 0)
		store_sync_dir(desk->store, THREADS_DIR);
	return true;
}
