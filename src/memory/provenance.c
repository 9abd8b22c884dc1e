#include "memory/provenance.h"

#include <string.h>

#include "base/fact.h"
#include "base/front.h"

#define OUR_SOURCE "source: thread "
#define RECORD ", lines "
#define NO_LINES "-"
#define MARK_SIZE 4
/* A longer record would swamp the note. Without one, its status speaks for all lines. */
#define MOST_MARKS 2000

static void
append_mark(GString *out, const char *line)
{
	guint32 hash = 2166136261;
	for (; *line; line++)
		hash = (hash ^ (guchar)*line) * 16777619;
	for (int i = 0; i < MARK_SIZE; i++, hash /= 26)
		g_string_append_c(out, (char)('a' + hash % 26));
}

/* An editor may have wrapped or quoted the line, so only the letters count. */
static GHashTable *
read_marks(const char *source)
{
	const char *record = strstr(source, RECORD);
	if (!record)
		return NULL;
	GHashTable *marks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	record += strlen(RECORD);
	for (size_t i = 0, size = strspn(record, G_CSET_a_2_z); i < size; i += MARK_SIZE)
		g_hash_table_add(marks, g_strndup(record + i, MARK_SIZE));
	return marks;
}

Provenance
provenance_read(const char *text, bool task)
{
	g_auto(Fact) fact = fact_read(text, NULL);
	g_autofree char *source =
	    front_value(text, "source", MOST_MARKS * MARK_SIZE + 200);
	Provenance provenance = { .confirmed = !fact.inferred };
	if (!source || !g_str_has_prefix(source, "thread ") || (!task && !fact.inferred))
		return provenance;
	g_autofree char *status = front_lines(text, "status");
	provenance.inferred = read_marks(source);
	if (task && !provenance.inferred)
		provenance.confirmed = strcasestr(status, "confirmed");
	return provenance;
}

void
provenance_clear(Provenance *provenance)
{
	g_clear_pointer(&provenance->inferred, g_hash_table_unref);
}

bool
provenance_confirms(const Provenance *provenance, const char *line)
{
	if (!provenance->inferred)
		return provenance->confirmed;
	g_autoptr(GString) mark = g_string_new(NULL);
	append_mark(mark, line);
	return !g_hash_table_contains(provenance->inferred, mark->str);
}

char *
provenance_source(const char *origin, const GPtrArray *inferred)
{
	GString *line = g_string_append(g_string_new(OUR_SOURCE), origin);
	if (inferred && inferred->len <= MOST_MARKS) {
		g_string_append(line, inferred->len ? RECORD : RECORD NO_LINES);
		for (guint i = 0; i < inferred->len; i++)
			append_mark(line, inferred->pdata[i]);
	}
	return g_string_free(g_string_append_c(line, '\n'), FALSE);
}

char *
provenance_confirm(const char *text, bool keep_record)
{
	g_autofree char *source = front_lines(text, "source");
	const char *record = strstr(source, RECORD);
	if (!record || !g_str_has_prefix(source, OUR_SOURCE))
		return g_steal_pointer(&source);
	return g_strdup_printf("%.*s%s%s", (int)(record - source), source,
	    keep_record ? RECORD NO_LINES : "", record + strcspn(record, "\r\n"));
}
