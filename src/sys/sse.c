#include "sys/sse.h"

#include <string.h>

#include "base/lines.h"

struct Sse {
	SseEvent *event;
	void *user;
	GString *line, *name, *data;
	char *id, *last_id;
	gint64 retry_ms;
	bool began;
};

Sse *
sse_new(SseEvent *event, void *user)
{
	Sse *sse = g_new(Sse, 1);
	*sse = (Sse){ event, user, g_string_sized_new(511), g_string_new(NULL),
		g_string_sized_new(511), .began = false };
	return sse;
}

void
sse_free(Sse *sse)
{
	g_string_free(sse->line, TRUE);
	g_string_free(sse->name, TRUE);
	g_string_free(sse->data, TRUE);
	g_free(sse->id);
	g_free(sse->last_id);
	g_free(sse);
}

void
sse_end(Sse *sse)
{
	if (sse->id) {
		g_free(sse->last_id);
		sse->last_id = g_steal_pointer(&sse->id);
	}
	if (sse->data->len)
		sse->event(sse->name->str, sse->data->str, sse->data->len, sse->user);
	g_string_truncate(sse->name, 0);
	g_string_truncate(sse->data, 0);
}

/* What follows a field's name and colon, or NULL if the line is not that field. */
static const char *
value_of(const char *line, const char *field)
{
	size_t length = strlen(field);
	return strncmp(line, field, length) ? NULL
	                                    : line + length + (line[length] == ' ');
}

static void
read_line(Sse *sse, const char *line)
{
	if (!sse->began && g_str_has_prefix(line, BOM))
		line += strlen(BOM);
	const char *data = value_of(line, "data:"), *name = value_of(line, "event:");
	const char *id = value_of(line, "id:"), *retry = value_of(line, "retry:");
	if (id) {
		g_free(sse->id);
		sse->id = g_strdup(id);
	}
	if (data)
		g_string_append(
		    g_string_append(sse->data, sse->data->len ? "\n" : ""), data);
	else if (name)
		g_string_assign(sse->name, name);
	else if (retry)
		g_ascii_string_to_signed(retry, 10, 0, G_MAXINT, &sse->retry_ms, NULL);
	else if (!*line)
		sse_end(sse);
	sse->began = sse->began || data || name || *line == ':';
}

void
sse_feed(Sse *sse, const char *bytes, size_t size)
{
	GString *line = sse->line;
	const char *end = bytes + size;
	for (const char *newline; (newline = memchr(bytes, '\n', end - bytes));) {
		g_string_append_len(line, bytes, newline - bytes);
		if (line->len && line->str[line->len - 1] == '\r')
			g_string_truncate(line, line->len - 1);
		read_line(sse, line->str);
		g_string_truncate(line, 0);
		bytes = newline + 1;
	}
	g_string_append_len(line, bytes, end - bytes);
}

bool
sse_began(const Sse *sse)
{
	return sse->began;
}

const char *
sse_last_id(const Sse *sse)
{
	return sse->last_id;
}

gint64
sse_retry_ms(const Sse *sse)
{
	return sse->retry_ms;
}
