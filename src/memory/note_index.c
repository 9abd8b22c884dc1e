#include "memory/note_index.h"

#include <string.h>

#include "base/file.h"
#include "base/front.h"
#include "base/text.h"
#include "memory/place.h"
#include "memory/similarity.h"

/* So many of the newest are listed before older ones that the owner has confirmed. */
#define ALWAYS_LISTED 10
#define MOST_LISTED 50
#define MOST_FAULTS 10

#define DUPLICATE_SIMILARITY 0.85
#define CONFLICT_SIMILARITY 0.45

static const struct {
	const char *heading;
	size_t bytes;       /* of the index */
	size_t description; /* characters */
} kinds[] = {
	[INDEX_NOTES] = { "Notes", 3000, 120 },
	[INDEX_TASKS] = { "Open tasks", 1500, 120 },
	[INDEX_SKILLS] = { "Skills (view one before you follow it)", 4000, 300 },
};

typedef struct {
	char *path;
	Fact fact;
	Time modified;
	GArray *words;
} NoteEntry;

struct NoteIndex {
	GPtrArray *entries[INDEX_NONE]; /* newest first */
};

IndexKind
index_kind_for_folder(const char *path)
{
	switch (place_area(path)) {
	case AREA_NOTES:
	case AREA_PRIVATE:
		return INDEX_NOTES;
	case AREA_TASKS:
		return INDEX_TASKS;
	case AREA_SKILLS:
		return INDEX_SKILLS;
	default:
		return INDEX_NONE;
	}
}

IndexKind
index_kind_for_file(const char *path)
{
	const char *name = strrchr(path, '/') + 1;
	IndexKind kind = index_kind_for_folder(path);
	bool listed = kind == INDEX_SKILLS ? g_ascii_strcasecmp(name, "SKILL.md") == 0
	                                   : place_is_note(path);
	return listed && !file_is_temporary(name) && g_utf8_validate(path, -1, NULL)
	    ? kind
	    : INDEX_NONE;
}

bool
index_kind_wants(IndexKind kind, const Fact *fact, Time now)
{
	return fact_holds(fact, MAX(now, fact->valid_from)) &&
	    !(kind == INDEX_TASKS && fact->closed);
}

static void
entry_free(void *data)
{
	NoteEntry *entry = data;
	g_free(entry->path);
	fact_clear(&entry->fact);
	g_array_unref(entry->words);
	g_free(entry);
}

NoteIndex *
note_index_new(void)
{
	NoteIndex *notes = g_new(NoteIndex, 1);
	for (IndexKind kind = 0; kind < INDEX_NONE; kind++)
		notes->entries[kind] = g_ptr_array_new_with_free_func(entry_free);
	return notes;
}

void
note_index_free(NoteIndex *notes)
{
	for (IndexKind kind = 0; kind < INDEX_NONE; kind++)
		g_ptr_array_unref(notes->entries[kind]);
	g_free(notes);
}

/* Returns when the entry was modified, or 0 if there was none. */
static Time
remove_entry(GPtrArray *entries, const char *path)
{
	for (guint i = 0; i < entries->len; i++) {
		const NoteEntry *entry = entries->pdata[i];
		Time modified = entry->modified;
		if (g_str_equal(entry->path, path)) {
			g_ptr_array_remove_index(entries, i);
			return modified;
		}
	}
	return 0;
}

static bool
comes_before(const NoteEntry *a, const NoteEntry *b)
{
	return a->modified == b->modified ? strcmp(a->path, b->path) < 0
	                                  : a->modified > b->modified;
}

static void
insert_entry(GPtrArray *entries, NoteEntry *entry)
{
	int at = 0;
	while ((guint)at < entries->len && comes_before(entries->pdata[at], entry))
		at++;
	g_ptr_array_insert(entries, at, entry);
	g_ptr_array_set_size(entries, MIN((int)entries->len, INDEX_SIZE));
}

bool
note_index_put(NoteIndex *notes, const char *path, GBytes *bytes, Time modified,
    GTimeZone *zone, Time now)
{
	IndexKind kind = index_kind_for_file(path);
	if (kind == INDEX_NONE)
		return false;
	GPtrArray *entries = notes->entries[kind];
	bool was_full = entries->len == INDEX_SIZE;
	Time known = remove_entry(entries, path);

	if (bytes) {
		const char *text = g_bytes_get_data(bytes, NULL);
		NoteEntry *entry = g_new(NoteEntry, 1);
		*entry = (NoteEntry){ g_strdup(path), fact_read_file(bytes, zone),
			MAX(modified, known), similarity_words(front_body(text)) };
		if (index_kind_wants(kind, &entry->fact, now))
			insert_entry(entries, entry);
		else
			entry_free(entry);
	}
	return was_full && entries->len < INDEX_SIZE;
}

json_t *
note_index_paths(const NoteIndex *notes)
{
	json_t *paths = json_array();
	for (IndexKind kind = 0; kind < INDEX_NONE; kind++)
		for (guint i = 0; i < notes->entries[kind]->len; i++) {
			const NoteEntry *entry = notes->entries[kind]->pdata[i];
			json_array_append_new(paths, json_string(entry->path));
		}
	return paths;
}

static char *
entry_name(const NoteEntry *entry, bool tainted)
{
	const char *name = path_within(entry->path, MEMORY_DIR);
	return entry->fact.stamped && !tainted ? place_shorten(name, SHORT_NAME_MAX)
	                                       : text_line(name, strlen(name));
}

static char *
entry_line(const NoteEntry *entry, IndexKind kind, bool tainted)
{
	const Fact *fact = &entry->fact;
	g_autofree char *name = entry_name(entry, tainted);
	if (fact->stamped && !tainted)
		return g_strdup_printf("- %s (external)\n", name);

	/* A thread must view a private note, so that it is known to have read it. */
	g_autofree char *description = place_area(entry->path) == AREA_PRIVATE
	    ? g_strdup("")
	    : text_line(fact->description, kinds[kind].description);
	GString *line = g_string_new(NULL);
	g_string_printf(line, "- %s", name);
	if (fact->stamped)
		g_string_append(line, " (external)");
	else if (fact->inferred && kind == INDEX_NOTES)
		g_string_append(line, " (inferred)");
	if (fact->confidence)
		g_string_append_printf(line, " (confidence %s)", fact->confidence);
	g_string_append_printf(line, "%s%s\n", *description ? ": " : "", description);
	return g_string_free(line, FALSE);
}

/* The entries that hold now, in the order of their claim to a place in the index. */
static GPtrArray *
rank(const GPtrArray *entries, Time now)
{
	GPtrArray *first = g_ptr_array_new(), *later = g_ptr_array_new();
	for (guint i = 0; i < entries->len; i++) {
		NoteEntry *entry = entries->pdata[i];
		bool trusted = !entry->fact.inferred && !entry->fact.stamped;
		if (fact_holds(&entry->fact, now))
			g_ptr_array_add(
			    trusted || first->len < ALWAYS_LISTED ? first : later, entry);
	}
	g_ptr_array_extend_and_steal(first, later);
	return first;
}

static void
render_section(
    GString *out, const NoteIndex *notes, IndexKind kind, bool tainted, Time now)
{
	g_autoptr(GPtrArray) ranked = rank(notes->entries[kind], now);
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	for (size_t bytes = 0;
	     lines->len < MIN(ranked->len, MOST_LISTED) && bytes < kinds[kind].bytes;) {
		char *line = entry_line(ranked->pdata[lines->len], kind, tainted);
		bytes += strlen(line);
		g_ptr_array_add(lines, line);
	}
	if (!lines->len)
		return;

	/* Sort the lines by name, so that touching a note changes no prompt and spoils no
	 * cache. */
	g_ptr_array_sort(lines, text_order);
	g_string_append_printf(
	    out, "%s# %s\n", out->len ? "\n" : "", kinds[kind].heading);
	for (guint i = 0; i < lines->len; i++)
		g_string_append(out, lines->pdata[i]);
	if (lines->len < ranked->len)
		g_string_append(out, "There are more; search finds them.\n");
}

char *
note_index_render(const NoteIndex *notes, bool tainted, Time now)
{
	GString *out = g_string_new(NULL);
	for (IndexKind kind = 0; kind < INDEX_NONE; kind++)
		render_section(out, notes, kind, tainted, now);
	return g_string_free(out, FALSE);
}

char *
note_index_faults(const NoteIndex *notes)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	for (IndexKind kind = 0; kind < INDEX_NONE; kind++)
		for (guint i = 0; i < notes->entries[kind]->len; i++) {
			const NoteEntry *entry = notes->entries[kind]->pdata[i];
			g_autofree char *name =
			    entry->fact.fault ? entry_name(entry, false) : NULL;
			if (name)
				g_ptr_array_add(lines,
				    g_strconcat(MEMORY_DIR "/", name, ": ",
				        entry->fact.fault, NULL));
		}
	if (!lines->len)
		return NULL;
	g_ptr_array_sort(lines, text_order);
	g_ptr_array_set_size(lines, MIN((int)lines->len, MOST_FAULTS));
	g_ptr_array_add(lines, NULL);
	return g_strjoinv("\n", (char **)lines->pdata);
}

Time
note_index_next_change(const NoteIndex *notes, Time now)
{
	Time next = G_MAXINT64;
	for (IndexKind kind = 0; kind < INDEX_NONE; kind++)
		for (guint i = 0; i < notes->entries[kind]->len; i++) {
			const Fact *fact =
			    &((NoteEntry *)notes->entries[kind]->pdata[i])->fact;
			Time change =
			    fact->valid_from > now ? fact->valid_from : fact->expires;
			if (change > now)
				next = MIN(next, change);
		}
	return next;
}

char *
note_index_compare(const NoteIndex *notes, const char *path, const char *text)
{
	const GPtrArray *entries = notes->entries[INDEX_NOTES];
	g_autoptr(GArray) words = similarity_words(front_body(text));
	const NoteEntry *nearest = NULL;
	double most = CONFLICT_SIMILARITY;
	for (guint i = 0; i < entries->len; i++) {
		const NoteEntry *entry = entries->pdata[i];
		double similarity = similarity_between(words, entry->words);
		if (similarity > most && !g_str_equal(entry->path, path)) {
			nearest = entry;
			most = similarity;
		}
	}
	if (!nearest)
		return NULL;
	g_autofree char *name = entry_name(nearest, false);
	return g_strdup_printf(most >= DUPLICATE_SIMILARITY
	        ? "/memories/%s says nearly the same. View it, and keep one of the two."
	        : "/memories/%s is on the same matter and may conflict. View it, and settle that.",
	    name);
}
