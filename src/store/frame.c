#include "store/frame.h"

#include <string.h>

#include <zlib.h>

#include "base/error.h"

#define SUMMED_HEADER (sizeof "frame 0000000000000000 0000000000 " - 1)
#define HEADER (SUMMED_HEADER + sizeof "00000000\n" - 1)

static const char *const verbs[] = {
	[VERB_PUT] = "put",
	[VERB_DELETE] = "delete",
	[VERB_APPEND] = "append",
	[VERB_CREATE] = "create",
	[VERB_REPLACE] = "replace",
	[VERB_REMOVE] = "remove",
	[VERB_MOVE] = "move",
	[VERB_DISCARD] = "discard",
	[VERB_CLAIM] = "claim",
};

GString *
frame_new(void)
{
	return g_string_set_size(g_string_sized_new(4000), HEADER);
}

bool
frame_is_empty(const GString *frame)
{
	return frame->len == HEADER;
}

static void
add_name(GString *frame, FrameVerb verb, const char *name)
{
	g_string_append_c(frame, '\t');
	if (name && verb >= VERB_APPEND && strpbrk(name, "\t\n%"))
		g_string_append_uri_escaped(frame, name, "/", TRUE);
	else if (name)
		g_string_append(frame, name);
}

void
frame_add(GString *frame, const Record *record)
{
	g_string_append(frame, verbs[record->verb]);
	add_name(frame, record->verb, record->target);
	add_name(frame, record->verb, record->other);
	g_string_append_c(frame, '\t');
	g_string_append(frame, record->body ? record->body : "");
	g_string_append_c(frame, '\n');
}

static void
format_header(char header[HEADER + 1], guint64 number, const char *records, size_t size)
{
	g_snprintf(
	    header, HEADER + 1, "frame %016" G_GINT64_MODIFIER "x %010zx ", number, size);
	uLong sum = crc32_z(crc32_z(0, (const Bytef *)header, SUMMED_HEADER),
	    (const Bytef *)records, size);
	g_snprintf(header + SUMMED_HEADER, HEADER + 1 - SUMMED_HEADER, "%08lx\n", sum);
}

void
frame_seal(GString *frame, guint64 number)
{
	char header[HEADER + 1];
	format_header(header, number, frame->str + HEADER, frame->len - HEADER);
	memcpy(frame->str, header, HEADER);
}

size_t
frame_check(const char *bytes, size_t size, guint64 *number)
{
	if (size < HEADER)
		return 0;
	char header[HEADER + 1] = "", *end = NULL;
	memcpy(header, bytes, HEADER);
	*number = g_ascii_strtoull(header + strlen("frame "), &end, 16);
	size_t records = g_ascii_strtoull(end, NULL, 16);
	if (records > size - HEADER)
		return 0;
	format_header(header, *number, bytes + HEADER, records);
	return memcmp(header, bytes, HEADER) == 0 ? HEADER + records : 0;
}

static const char *
take_name(char **rest, FrameVerb verb)
{
	char *name = strsep(rest, "\t");
	if (name && verb >= VERB_APPEND && strchr(name, '%')) {
		g_autofree char *plain = g_uri_unescape_string(name, NULL);
		g_strlcpy(name, plain ? plain : "", strlen(name) + 1);
	}
	return name;
}

bool
frame_apply(char *frame, size_t length, FrameApply *apply, void *data, GError **err)
{
	char *end = frame + length;
	for (char *line = frame + HEADER, *newline;
	     (newline = memchr(line, '\n', end - line)); line = newline + 1) {
		*newline = '\0';
		const char *verb = strsep(&line, "\t");
		Record record = { 0 };
		while (record.verb < G_N_ELEMENTS(verbs) &&
		    !g_str_equal(verbs[record.verb], verb))
			record.verb++;
		record.target = take_name(&line, record.verb);
		record.other = take_name(&line, record.verb);
		record.body = line;
		if (!record.body || record.verb == G_N_ELEMENTS(verbs))
			return fail(err, EX_DATAERR,
			    "the log has a record of an unknown kind, '%s'", verb);
		if (!apply(&record, data, err))
			return false;
	}
	return true;
}
