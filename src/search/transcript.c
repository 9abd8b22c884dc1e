/*
 * A transcript as chunks: a line of plain text for each record that says or does
 * something. A chunk never spans two sessions, a long pause, or the point at which
 * the thread became tainted or private. The owner's words carry neither label, so such
 * a chunk has an excerpt beside it, with those alone.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/layout.h"
#include "base/text.h"
#include "search/chunk.h"

#define LONG_PAUSE (6 * G_TIME_SPAN_HOUR)

/* A result's head and tail are enough to find the thread by. */
#define RESULT_SIZE 4096

typedef struct {
	Bookmark start, next;
	GString *text, *excerpt; /* line for line */
	Time date;
	bool has_words;
	bool
	    wrote_private; /* so the owner's words here may be what was to stay private */
	char *said;
	ChunkFound *found;
	void *data;
} TranscriptReader;

/* What these tools carry is indexed where it lives, and may since have been corrected. */
static bool
is_echo(const char *tool)
{
	return g_strcmp0(tool, "search") == 0 || g_strcmp0(tool, "memory") == 0;
}

static void
append_part(GString *out, const char *label, const char *text)
{
	if (text_is_blank(text))
		return;
	g_string_append_printf(out, "%s%s: %s", out->len ? " " : "", label, text);
}

static void
append_call(GString *out, const json_t *call)
{
	const char *tool = field_str(call, "name"), *key;
	/* What it sends follows as a message. */
	if (!tool || is_echo(tool) || g_str_equal(tool, "send"))
		return;
	g_string_append_printf(out, "%s[%s", out->len ? " " : "", tool);
	json_t *value;
	json_object_foreach(json_object_get(call, "args"), key, value) {
		g_autofree char *text =
		    json_is_string(value) ? NULL : json_to_text(value);
		append_part(out, key, text ? text : json_string_value(value));
	}
	g_string_append_c(out, ']');
}

/* said is the latest reply, which may go out as a message too. */
static char *
record_text(const json_t *record, const char *said)
{
	GString *out = g_string_new(NULL);
	const char *text = field_str(record, "text"), *tool = field_str(record, "tool");
	if (field_is(record, "type", "input")) {
		append_part(out, "input", text);
	} else if (field_is(record, "type", "reply")) {
		append_part(out, "agent", text);
		const json_t *calls = json_object_get(record, "calls");
		for (size_t i = 0; i < json_array_size(calls); i++)
			append_call(out, json_array_get(calls, i));
	} else if (field_is(record, "type", "result") && tool && text && !is_echo(tool)) {
		g_autofree char *clipped = text_clip(text, RESULT_SIZE, NULL);
		append_part(out, tool, clipped);
	} else if (field_is(record, "type", "message") && g_strcmp0(text, said) != 0) {
		append_part(out, "sent", text);
	}
	return g_strdelimit(g_string_free(out, FALSE), "\r\n", ' ');
}

/* A timer's text is the owner's too, but says nothing new. */
static void
append_owner_words(GString *out, const json_t *record)
{
	const json_t *events = json_object_get(record, "events");
	bool message = !json_array_size(events);
	for (size_t i = 0; i < json_array_size(events); i++)
		message |= field_bool(json_array_get(events, i), "message");
	const json_t *owner = message ? json_object_get(record, "owner") : NULL;
	g_autofree char *words = owner ? strings_join(owner, " ") : NULL;
	if (words)
		g_string_append_printf(
		    out, "owner: %s", g_strdelimit(words, "\r\n", ' '));
	g_string_append_c(out, '\n');
}

static bool
is_private_path(const char *path)
{
	return path && g_str_has_prefix(path, MEMORY_DIR "/private/");
}

static bool
reads_private(const json_t *record)
{
	const char *path;
	G_GNUC_UNUSED json_t *digest;
	json_object_foreach(json_object_get(record, "seen"), path, digest)
		if (is_private_path(path))
			return true;
	return field_bool(record, "private");
}

static bool
writes_private(const json_t *record)
{
	const json_t *changed = json_object_get(record, "changed");
	for (size_t i = 0; i < json_array_size(changed); i++)
		if (is_private_path(json_string_value(json_array_get(changed, i))))
			return true;
	return false;
}

static void
emit(const TranscriptReader *reader)
{
	Chunk chunk = { .text = reader->text->str,
		.line = reader->start.lines + 1,
		.date = reader->date,
		.trust = reader->next.tainted ? TRUST_EXTERNAL : TRUST_INFERRED,
		.private = reader->next.private || reader->wrote_private };
	if (reader->has_words)
		reader->found(&chunk, reader->data);
	if (reader->wrote_private && !reader->next.tainted)
		return;
	bool labelled = reader->next.tainted || chunk.private;
	chunk = (Chunk){ reader->excerpt->str, chunk.line, chunk.date,
		.trust = TRUST_CONFIRMED, .private = reader->wrote_private,
		.excerpt = true };
	if (labelled)
		reader->found(&chunk, reader->data);
}

static void
read_record(TranscriptReader *reader, const char *line, size_t size)
{
	g_autoptr(json_t) record = json_from_text(line, size, NULL);
	g_autofree char *text = record_text(record, reader->said);
	if (field_is(record, "type", "reply")) {
		g_free(reader->said);
		reader->said = g_strdup(field_str(record, "text"));
	}
	Time at = reader->date;
	if (*text && field_str(record, "at"))
		time_parse(field_str(record, "at"), NULL, &at, NULL);

	bool session = field_is(record, "type", "session");
	bool afresh = session && !field_bool(record, "compacted");
	/* A damaged line may have been the one that tainted the thread. */
	bool tainted =
	    !record || field_bool(record, "tainted") || (reader->next.tainted && !afresh);
	bool private = reads_private(record) || (reader->next.private && !afresh);
	reader->wrote_private |= writes_private(record);
	if (session || tainted != reader->next.tainted ||
	    private != reader->next.private || reader->text->len >= CHUNK_SIZE ||
	    at - reader->date > LONG_PAUSE) {
		emit(reader);
		reader->start = reader->next;
		reader->has_words = reader->wrote_private = false;
		g_string_truncate(reader->excerpt, 0);
		g_string_truncate(reader->text, 0);
	}
	g_string_append_c(g_string_append(reader->text, text), '\n');
	append_owner_words(reader->excerpt, record);
	reader->has_words |= *text != '\0';
	reader->date = at;
	reader->next.offset += (gint64)size;
	reader->next.lines++;
	reader->next.tainted = tainted;
	reader->next.private = private;
	if (session)
		reader->next.session = reader->next.lines;
}

void
chunk_transcript(int fd, Bookmark *mark, ChunkFound *found, void *data)
{
	FILE *file = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "r");
	if (!file)
		return;
	g_autoptr(GString) text = g_string_new(NULL), excerpt = g_string_new(NULL);
	TranscriptReader reader = { *mark, *mark, text, excerpt, .found = found,
		.data = data };
	char *line = NULL;
	size_t room = 0;
	fseeko(file, mark->offset, SEEK_SET);
	/* A line without its end is still being written. */
	for (ssize_t size;
	     (size = getline(&line, &room, file)) > 0 && line[size - 1] == '\n';)
		read_record(&reader, line, size);
	free(line);
	g_free(reader.said);
	fclose(file);
	emit(&reader);
	*mark = reader.start;
	mark->session = reader.next.session;
}
