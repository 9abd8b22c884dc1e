#include "search/chunk.h"

#include <string.h>

#include "base/fact.h"
#include "base/front.h"
#include "search/period.h"

#define PARAGRAPH_SIZE 500
#define PASSAGE_SIZE 250

const char *
trust_name(Trust trust)
{
	static const char *const names[] = { "confirmed", "inferred", "external" };
	return names[MIN(trust, TRUST_EXTERNAL)];
}

/* Where to end a piece of at most size bytes: after a space, if one is near. */
static const char *
cut(const char *start, const char *end, size_t size)
{
	if ((size_t)(end - start) <= size)
		return end;
	const char *space = memrchr(start + size / 2, ' ', size / 2);
	return space ? space + 1 : g_utf8_prev_char(start + size + 1);
}

/* The daemon's own fields are in every note, and would match every question. */
static bool
is_bookkeeping(const char *line)
{
	static const char *const starts[] = { "---",
		"status:", "source:", "trust:", "confidence:" };
	for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
		if (g_ascii_strncasecmp(line, starts[i], strlen(starts[i])) == 0)
			return true;
	return false;
}

static Time
note_date(const char *path, const char *text, GTimeZone *zone)
{
	/* Try the file's name before its path: a month's folder and the year after it
	 * also read as a day. */
	g_autofree char *name = g_path_get_basename(path);
	Time date = period_day_in_name(name, zone) ?: period_day_in_name(path, zone);
	if (date || front_body(text) == text)
		return date;
	g_autofree char *field = front_lines(text, "date");
	char *value = strchr(field, ':');
	if (value)
		time_parse(
		    g_strstrip(g_strdelimit(value + 1, "\"'", ' ')), zone, &date, NULL);
	return date;
}

void
chunk_note(const char *path, const char *text, Time modified, GTimeZone *zone,
    ChunkFound *found, void *data)
{
	g_auto(Fact) fact = fact_read(text, zone);
	Chunk chunk = { .line = 1,
		.date = note_date(path, text, zone),
		.valid_from = fact.valid_from,
		.expires = fact.expires,
		.trust = fact.stamped ? TRUST_EXTERNAL
		    : fact.inferred   ? TRUST_INFERRED
		                      : TRUST_CONFIRMED };
	if (!chunk.date)
		chunk.date = fact.valid_from ? fact.valid_from : modified;

	g_autoptr(GString) lines = g_string_new(NULL);
	const char *body = front_body(text);
	gint64 line = 1;
	for (const char *at = text; *at;) {
		const char *end = memchr(at, '\n', strnlen(at, CHUNK_SIZE));
		end = end ? end : cut(at, at + strnlen(at, CHUNK_SIZE + 1), CHUNK_SIZE);
		if (at >= body || !is_bookkeeping(at))
			g_string_append_len(lines, at, end - at);
		at = end;
		if (*at == '\n') {
			g_string_append_c(lines, *at++);
			line++;
		}
		if (!*at || lines->len >= CHUNK_SIZE) {
			chunk.text = lines->str;
			found(&chunk, data);
			g_string_truncate(lines, 0);
			chunk.line = line;
		}
	}
}

GArray *
chunk_paragraphs(const char *text)
{
	GArray *paragraphs = g_array_new(FALSE, FALSE, sizeof(Paragraph));
	for (int line = 0; *text; line++) {
		const char *end = strchrnul(text, '\n');
		for (text += strspn(text, " \t"); text < end;) {
			Paragraph paragraph = { text, cut(text, end, PARAGRAPH_SIZE),
				line };
			g_array_append_val(paragraphs, paragraph);
			text = paragraph.end;
		}
		text += *text == '\n';
	}
	return paragraphs;
}

GArray *
chunk_passages(const char *text)
{
	GArray *passages = chunk_paragraphs(text);
	Paragraph *each = (Paragraph *)passages->data;
	guint count = 0;
	for (guint i = 0; i < passages->len; i++)
		if (count && each[count - 1].end - each[count - 1].start < PASSAGE_SIZE)
			each[count - 1].end = each[i].end;
		else
			each[count++] = each[i];
	return g_array_set_size(passages, count);
}
