#include "base/transcript.h"

#include <string.h>

#include "base/file.h"
#include "base/layout.h"

json_t *
transcript_read(int root, const char *thread, GError **err)
{
	g_autofree char *path = layout_transcript(thread);
	g_autoptr(GBytes) bytes = file_read(root, path, 1024 * MIB, err);
	if (!bytes)
		return NULL;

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
