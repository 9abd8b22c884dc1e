#include "base/transcript.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/json_lead.h"
#include "base/layout.h"

#define BLOCK (64 * KIB)

/* Enough of a line to tell its type. */
#define LEAD 64

struct Transcript {
	FILE *file;
	char *path;
	struct stat status;
	off_t offset;
	char *line; /* getline()'s */
	size_t room;
	bool torn;   /* line has no end */
	int failure; /* an errno */
	char buffer[BLOCK];
};

Transcript *
transcript_open(int root, const char *path, GError **err)
{
	struct stat status;
	autoclose int fd =
	    openat(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0) {
		fail_errno(err, "open %s", path);
		return NULL;
	}
	if (!S_ISREG(status.st_mode)) {
		fail(err, EX_DATAERR, "%s is not a regular file", path);
		return NULL;
	}
	Transcript *transcript = g_malloc(sizeof *transcript);
	memset(transcript, 0, offsetof(Transcript, buffer));
	transcript->file = fdopen(g_steal_fd(&fd), "r");
	transcript->path = g_strdup(path);
	transcript->status = status;
	setvbuf(transcript->file, transcript->buffer, _IOFBF, sizeof transcript->buffer);
	return transcript;
}

Transcript *
transcript_of(int root, const char *thread, GError **err)
{
	g_autofree char *path = layout_transcript(thread);
	return transcript_open(root, path, err);
}

void
transcript_free(Transcript *transcript)
{
	fclose(transcript->file);
	free(transcript->line);
	g_free(transcript->path);
	g_free(transcript);
}

off_t
transcript_size(const Transcript *transcript)
{
	return transcript->status.st_size;
}

ino_t
transcript_inode(const Transcript *transcript)
{
	return transcript->status.st_ino;
}

off_t
transcript_offset(const Transcript *transcript)
{
	return transcript->offset;
}

void
transcript_seek(Transcript *transcript, off_t offset)
{
	transcript->offset = offset;
	if (fseeko(transcript->file, offset, SEEK_SET) < 0)
		transcript->failure = errno;
}

const char *
transcript_line(Transcript *transcript, size_t *size)
{
	ssize_t got = getline(&transcript->line, &transcript->room, transcript->file);
	if (ferror(transcript->file) && !transcript->failure)
		transcript->failure = errno;
	transcript->torn = got > 0 && transcript->line[got - 1] != '\n';
	if (got <= 0 || transcript->torn)
		return NULL;
	transcript->offset += got;
	*size = got - 1;
	transcript->line[*size] = '\0';
	return transcript->line;
}

const char *
transcript_torn_line(const Transcript *transcript)
{
	return transcript->torn ? transcript->line : NULL;
}

json_t *
transcript_next(Transcript *transcript, const char *type)
{
	size_t size = 0;
	for (const char *line; (line = transcript_line(transcript, &size));) {
		if (type && !json_leads_with(line, size, "type", type))
			continue;
		g_autoptr(json_t) record = json_from_text(line, size, NULL);
		if (field_str(record, "type"))
			return g_steal_pointer(&record);
	}
	return NULL;
}

static bool
is_wanted_at(Transcript *transcript, off_t offset, RecordWanted *wanted, void *data)
{
	size_t size = 0;
	transcript_seek(transcript, offset);
	const char *line = transcript_line(transcript, &size);
	g_autoptr(json_t) record = line ? json_from_text(line, size, NULL) : NULL;
	return record && (!wanted || wanted(record, data));
}

off_t
transcript_find_back(Transcript *transcript, off_t before, const char *type,
    RecordWanted *wanted, void *data)
{
	g_autofree char *block = g_malloc(BLOCK + LEAD);
	/* A line starts at 0, or after a newline that lies in [from, to). */
	for (off_t to = before - 1, from; to >= 0; to = from ? from : -1) {
		from = MAX(to - (off_t)BLOCK, 0);
		ssize_t got =
		    pread(fileno(transcript->file), block, to - from + LEAD, from);
		if (got < 0) {
			transcript->failure = errno;
			return -1;
		}
		for (size_t end = MIN(to - from, got);;) {
			const char *newline = memrchr(block, '\n', end);
			size_t start = newline ? newline + 1 - block : 0;
			if ((newline || !from) &&
			    json_leads_with(block + start, got - start, "type", type) &&
			    is_wanted_at(transcript, from + (off_t)start, wanted, data))
				return from + (off_t)start;
			if (!newline)
				break;
			end = start - 1;
		}
	}
	return -1;
}

bool
transcript_check(const Transcript *transcript, GError **err)
{
	errno = transcript->failure;
	return !errno || fail_errno(err, "read %s", transcript->path);
}

Time
record_time(const json_t *record)
{
	Time time = 0;
	time_parse(field_str(record, "at") ?: "", NULL, &time, NULL);
	return time;
}

bool
record_is_by(const json_t *record, void *time)
{
	Time at = record_time(record);
	return at && at <= *(Time *)time;
}

json_t *
transcript_tail(int root, const char *thread, size_t size, bool *whole, GError **err)
{
	g_autoptr(Transcript) transcript = transcript_of(root, thread, err);
	if (!transcript)
		return NULL;
	*whole = transcript_size(transcript) <= (off_t)size;
	transcript_seek(
	    transcript, *whole ? 0 : transcript_size(transcript) - (off_t)size);
	json_t *records = json_array();
	for (json_t *record; (record = transcript_next(transcript, NULL));)
		json_array_append_new(records, record);
	return records;
}
