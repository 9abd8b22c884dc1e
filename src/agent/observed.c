#include "agent/observed.h"

#include <string.h>

#include "base/layout.h"
#include "base/text.h"

#define MOST_LINES 6
#define LONGEST_LINE 160
#define LONGEST_TOOL_NAME 64

/* How a call can end badly. The words are also the keys of its tool's counts. */
#define UNKNOWN "has an unknown outcome"
#define FAILED "failed"
#define NOT_RUN "did not run"

void
observed_init(Observed *observed)
{
	*observed = (Observed){ json_array(), json_object() };
}

void
observed_clear(Observed *observed)
{
	json_decref(observed->changes);
	json_decref(observed->calls);
}

void
observed_reset(Observed *observed, bool told)
{
	json_object_clear(observed->calls);
	if (told)
		json_array_clear(observed->changes);
}

/* A model can call a tool of any name, and must not write in the daemon's lines by it. */
static const char *
tool_name(const json_t *record)
{
	const char *name = field_str(record, "tool") ?: "";
	size_t length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-");
	return length && length <= LONGEST_TOOL_NAME && !name[length] ? name : "a call";
}

static const char *
bad_end(const json_t *record)
{
	/* A view of a note that is not there has answered its question. */
	if (!field_bool(record, "error") ||
	    (field_is(record, "tool", "memory") && json_object_get(record, "seen")))
		return NULL;
	if (field_bool(record, "unknown"))
		return UNKNOWN;
	return field_str(record, "request") && !field_bool(record, "ran") ? NOT_RUN
	                                                                  : FAILED;
}

static void
increment(json_t *counts, const char *key)
{
	json_object_set_new(counts, key, json_integer(field_int(counts, key) + 1));
}

void
observed_add_lines(Observed *observed, const json_t *record)
{
	const json_t *saw = json_object_get(record, "saw");
	for (size_t i = 0; i < json_array_size(saw); i++) {
		g_autofree char *line = text_line(
		    json_string_value(json_array_get(saw, i)) ?: "", LONGEST_LINE);
		strings_add(observed->changes, line);
	}
}

void
observed_add(Observed *observed, const json_t *record)
{
	/* A deferred call counts by its decision, and a question or a skipped call is no
	 * act. */
	if (field_bool(record, "decided") || field_bool(record, "quiet") ||
	    field_bool(record, "skipped") || field_is(record, "tool", "ask"))
		return;

	const char *tool = tool_name(record);
	if (!json_object_get(observed->calls, tool))
		json_object_set_new(observed->calls, tool, json_object());
	json_t *counts = json_object_get(observed->calls, tool);
	increment(counts, "all");
	if (bad_end(record))
		increment(counts, bad_end(record));

	if (strings_have(
	        json_object_get(record, "changed"), MEMORY_DIR "/instructions.md"))
		strings_add(observed->changes, "the instructions were changed");
	observed_add_lines(observed, record);
}

static void
add_bad_ends(json_t *lines, const Observed *observed, const char *end)
{
	const char *tool;
	json_t *counts;
	json_object_foreach(observed->calls, tool, counts) {
		int bad = (int)field_int(counts, end),
		    all = (int)field_int(counts, "all");
		if (bad && all > 1)
			json_array_append_new(lines,
			    json_sprintf("%s %s (%d of %d calls)", tool, end, bad, all));
		else if (bad)
			json_array_append_new(lines, json_sprintf("%s %s", tool, end));
	}
}

/* Keeps so many lines, and counts the rest. */
static void
shorten(json_t *lines, const char *noun)
{
	size_t count = json_array_size(lines);
	if (count <= MOST_LINES)
		return;
	while (json_array_size(lines) >= MOST_LINES)
		json_array_remove(lines, json_array_size(lines) - 1);
	json_array_append_new(
	    lines, json_sprintf("%zu more %s", count - MOST_LINES + 1, noun));
}

json_t *
observed_lines(const Observed *observed)
{
	g_autoptr(json_t) lines = json_array(), changes = json_copy(observed->changes);
	add_bad_ends(lines, observed, UNKNOWN);
	add_bad_ends(lines, observed, FAILED);
	add_bad_ends(lines, observed, NOT_RUN);
	shorten(lines, "failures");
	shorten(changes, "changes");
	json_array_extend(lines, changes);
	return json_array_size(lines) ? g_steal_pointer(&lines) : NULL;
}
