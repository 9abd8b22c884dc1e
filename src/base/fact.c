#include "base/fact.h"

#include <string.h>

#include "base/note.h"
#include "base/text.h"

#define BOM "\xef\xbb\xbf"
#define MAX_DESCRIPTION 1024
#define MAX_CONFIDENCE 12

typedef struct {
	const char *start, *end;
} Span;

const char *
fact_next_line(const char *line)
{
	line += strcspn(line, "\r\n");
	line += *line == '\r';
	return line + (*line == '\n');
}

static const char *
skip_spaces(const char *text)
{
	return text + strspn(text, " \t");
}

const char *
fact_skip_bom(const char *text)
{
	return g_str_has_prefix(text, BOM) ? text + strlen(BOM) : text;
}

static bool
is_empty(const char *line)
{
	return strchr("\r\n", *skip_spaces(line));
}

static bool
is_fence(const char *line)
{
	return g_str_has_prefix(line, "---") && is_empty(line + 3);
}

/* The lines between the fences, or two NULLs. Without a key first, a fence is a rule. */
static Span
front_matter(const char *text)
{
	const char *line = fact_skip_bom(text);
	while (*line && is_empty(line))
		line = fact_next_line(line);
	if (!is_fence(line))
		return (Span){ 0 };

	const char *start = line = fact_next_line(line);
	while (*line && (is_empty(line) || *skip_spaces(line) == '#'))
		line = fact_next_line(line);
	if (!is_fence(line) && line[strcspn(line, ":\r\n")] != ':')
		return (Span){ 0 };
	while (*line && !is_fence(line))
		line = fact_next_line(line);
	return *line ? (Span){ start, line } : (Span){ 0 };
}

/* What follows the colon, if the line sets key: "Valid from:" sets valid_from. */
static const char *
after_key(const char *line, const char *key)
{
	line += *line == '"' || *line == '\'';
	for (; *key; key++, line++)
		if (g_ascii_tolower(*line) != *key &&
		    !(*key == '_' && (*line == '-' || *line == ' ')))
			return NULL;
	line += strspn(line, "\"' \t");
	return *line == ':' ? line + 1 : NULL;
}

/* The first field in lines that sets key, with the lines that continue it. */
static Span
find_field(Span lines, const char *key)
{
	const char *start = lines.start;
	while (start != lines.end && !after_key(start, key))
		start = fact_next_line(start);
	const char *end = start;
	for (const char *line = start; line != lines.end; line = fact_next_line(line)) {
		if (is_empty(line))
			continue;
		if (line != start && !strchr(" \t-", *line))
			break;
		end = fact_next_line(line);
	}
	return (Span){ start, end };
}

char *
fact_lines(const char *text, const char *key)
{
	GString *out = g_string_new(NULL);
	for (Span rest = front_matter(text); rest.start != rest.end;) {
		Span field = find_field(rest, key);
		g_string_append_len(out, field.start, field.end - field.start);
		rest.start = field.end;
	}
	return g_string_free(out, FALSE);
}

const char *
fact_body(const char *text)
{
	Span front = front_matter(text);
	return front.end ? fact_next_line(front.end) : fact_skip_bom(text);
}

char *
fact_match_line_ends(const char *text, const char *addition)
{
	GString *out = g_string_new(addition);
	g_string_replace(out, "\r\n", "\n", 0);
	if (g_str_has_prefix(text + strcspn(text, "\r\n"), "\r\n"))
		g_string_replace(out, "\n", "\r\n", 0);
	return g_string_free(out, FALSE);
}

static char *
with_new_front_matter(const char *text, const char *lines)
{
	g_autofree char *fenced = g_strconcat("---\n", lines, "---\n", NULL);
	g_autofree char *front = fact_match_line_ends(text, *lines ? fenced : "");
	const char *body = fact_skip_bom(text);
	return g_strconcat(body == text ? "" : BOM, front, body, NULL);
}

char *
fact_with_lines(const char *text, const char *key, const char *lines)
{
	Span rest = front_matter(text);
	if (!rest.start)
		return with_new_front_matter(text, lines);

	g_autofree char *fitted = fact_match_line_ends(text, lines);
	GString *out = g_string_new_len(text, rest.start - text);
	do {
		Span field = find_field(rest, key);
		g_string_append_len(out, rest.start, field.start - rest.start);
		g_string_append(out, fitted);
		*fitted = '\0';
		rest.start = field.end;
	} while (rest.start != rest.end);
	return g_string_free(g_string_append(out, rest.end), FALSE);
}

/* A field's value on one line: as YAML reads it, else as typed. NULL if it has none. */
static char *
read_value(Span front, const char *key, size_t max)
{
	Span field = find_field(front, key);
	if (field.start == field.end)
		return NULL;
	const char *start = after_key(field.start, key);
	g_autofree char *typed = text_decode(start, field.end - start, NULL);
	g_autofree char *alone = g_strconcat("---\nvalue: ", typed, "---\n", NULL);
	g_autoptr(Note) note = note_parse(alone, "", NULL);
	const char *value = note ? field_str(note->front->root, "value") : NULL;
	if (!value)
		value = typed;
	return text_is_blank(value) ? NULL : text_line(value, max);
}

static bool
value_is_one_of(Span front, const char *key, const char *words)
{
	g_autofree char *value = read_value(front, key, 20);
	return value && text_is_among(value, words);
}

static Time
read_time(Span front, const char *key, GTimeZone *zone, bool end_of_day)
{
	g_autofree char *value = read_value(front, key, 60);
	if (!value)
		return 0;
	Time time = 0;
	g_autofree char *late = g_strconcat(value, " 23:59:59", NULL);
	if (!end_of_day || !time_parse(late, zone, &time, NULL))
		time_parse(value, zone, &time, NULL);
	return time;
}

static bool
is_bad_date(Span front, const char *key, Time time)
{
	g_autofree char *value = time ? NULL : read_value(front, key, 60);
	return value && *value != '#' &&
	    !value_is_one_of(front, key, "never always none no null false ~ -");
}

static char *
first_line(const char *body)
{
	body += strspn(body, "#>-* \t\r\n");
	g_autofree char *line = g_strndup(body, strcspn(body, "\r\n"));
	return text_line(line, MAX_DESCRIPTION);
}

bool
fact_is_stamped(const char *text)
{
	g_autofree char *trust = fact_lines(text, "trust");
	return strcasestr(trust, "external") || strcasestr(trust, "untrusted");
}

Fact
fact_read(const char *text, GTimeZone *zone)
{
	Span front = front_matter(text);
	char *description = read_value(front, "description", MAX_DESCRIPTION);
	Fact fact = {
		.description = description ? description : first_line(fact_body(text)),
		.confidence = read_value(front, "confidence", MAX_CONFIDENCE),
		.inferred = value_is_one_of(front, "status", "inferred"),
		.stamped = fact_is_stamped(text),
		.closed =
		    value_is_one_of(front, "status",
		        "done closed complete completed finished cancelled canceled dropped") ||
		    value_is_one_of(front, "done", "true yes"),
		.valid_from = read_time(front, "valid_from", zone, false),
		.expires = read_time(front, "expires", zone, true),
	};
	const char *bad = is_bad_date(front, "expires", fact.expires) ? "expires"
	    : is_bad_date(front, "valid_from", fact.valid_from)       ? "valid_from"
	                                                              : NULL;
	if (bad)
		fact.fault = g_strdup_printf(
		    "%s: is not a date that reads one way only, and is ignored; write it like 2027-03-01",
		    bad);
	return fact;
}

Fact
fact_read_file(GBytes *bytes, GTimeZone *zone)
{
	int bad_line = 0;
	g_autofree char *text = text_decode_bytes(bytes, &bad_line);
	Fact fact = fact_read(text, zone);
	fact.stamped |= !bytes_are_text(bytes);
	if (bad_line) {
		g_free(fact.fault);
		fact.fault = g_strdup_printf("line %d is " NOT_UTF8, bad_line);
	}
	return fact;
}

void
fact_clear(Fact *fact)
{
	g_free(fact->description);
	g_free(fact->confidence);
	g_free(fact->fault);
	*fact = (Fact){ 0 };
}

bool
fact_holds(const Fact *fact, Time now)
{
	return now >= fact->valid_from && (!fact->expires || now < fact->expires);
}
