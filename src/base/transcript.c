#include "base/transcript.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/layout.h"

static json_t *
records_of(GBytes *bytes)
{
	json_t *records = json_array();
	size_t size = 0;
	const char *line = g_bytes_get_data(bytes, &size), *last = line + size;
	for (const char *end; (end = memchr(line, '\n', last - line)); line = end + 1) {
		g_autoptr(json_t) record = json_from_text(line, end - line, NULL);
		if (field_str(record, "type"))
			json_array_append(records, record);
	}
	return records;
}

json_t *
transcript_read(int root, const char *thread, GError **err)
{
	g_autofree char *path = layout_transcript(thread);
	g_autoptr(GBytes) bytes = file_read(root, path, 1024 * MIB, err);
	return bytes ? records_of(bytes) : NULL;
}

json_t *
transcript_tail(int root, const char *thread, size_t size, bool *whole, GError **err)
{
	g_autofree char *path = layout_transcript(thread);
	autoclose int fd = openat(root, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0) {
		fail_errno(err, "open %s", path);
		return NULL;
	}
	/* In a shorter file the seek fails, and leaves us at its start. */
	*whole = lseek(fd, -(off_t)size, SEEK_END) <= 0;
	g_autoptr(GBytes) bytes = file_read_fd(fd, path, 1024 * MIB, err);
	return bytes ? records_of(bytes) : NULL;
}
