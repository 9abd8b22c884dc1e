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

#define DUPLICATE_LIKENESS 0.85
#define CONFLICT_LIKENESS 0.45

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
} Entry;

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
	IndexKind shelf = index_kind_for_folder(path);
	bool listed = shelf == INDEX_SKILLS ? g_ascii_strcasecmp(name, "SKILL.md") == 0
	                                    : place_is_note(path);
	return listed && !file_is_temporary(name) && g_utf8_validate(path, -1, NULL)
	    ? shelf
	    : INDEX_NONE;
}

bool
index_kind_wants(IndexKind shelf, const Fact *fact, Time now)
{
	return fact_holds(fact, MAX(now, fact->valid_from)) &&
	    !(shelf == INDEX_TASKS && fact->closed);
}

static void
entry_free(void *data)
{
	Entry *entry = data;
	g_free(entry->path);
	fact_clear(&entry->fact);
	g_array_unref(entry->words);
	g_free(entry);
}

NoteIndex *
note_index_new(void)
{
	NoteIndex *shelves = g_new(NoteIndex, 1);
	for (IndexKind shelf = 0; shelf < INDEX_NONE; shelf++)
		shelves->entries[shelf] = g_ptr_array_new_with_free_func(entry_free);
	return shelves;
}

void
note_index_free(NoteIndex *shelves)
{
	for (IndexKind shelf = 0; shelf < INDEX_NONE; shelf++)
		g_ptr_array_unref(shelves->entries[shelf]);
	g_free(shelves);
}

/* Returns when the entry was modified, or 0 if there was none. */
static Time
unshelve(GPtrArray *entries, const char *path)
{
	for (guint i = 0; i < entries->len; i++) {
		const Entry *entry = entries->pdata[i];
		Time modified = entry->modified;
		if (g_str_equal(entry->path, path)) {
			g_ptr_array_remove_index(entries, i);
			return modified;
		}
	}
	return 0;
}

static bool
comes_before(const Entry *a, const Entry *b)
{
	return a->modified == b->modified ? strcmp(a->path, b->path) < 0
	                                  : a->modified > b->modified;
}

static void
shelve(GPtrArray *entries, Entry *entry)
{
	int at = 0;
	while ((guint)at < entries->len && comes_before(entries->pdata[at], entry))
		at++;
	g_ptr_array_insert(entries, at, entry);
	g_ptr_array_set_size(entries, MIN((int)entries->len, INDEX_SIZE));
}

bool
note_index_put(NoteIndex *shelves, const char *path, GBytes *bytes, Time modified,
    GTimeZone *zone, Time now)
{
	IndexKind shelf = index_kind_for_file(path);
	if (shelf == INDEX_NONE)
		return false;
	GPtrArray *entries = shelves->entries[shelf];
	bool was_full = entries->len == INDEX_SIZE;
	Time known = unshelve(entries, path);

	if (bytes) {
		const char *text = g_bytes_get_data(bytes, NULL);
		Entry *entry = g_new(Entry, 1);
		*entry = (Entry){ g_strdup(path), fact_read_file(bytes, zone),
			MAX(modified, known), similarity_words(front_body(text)) };
		if (index_kind_wants(shelf, &entry->fact, now))
			shelve(entries, entry);
		else
			entry_free(entry);
	}
	return was_full && entries->len < INDEX_SIZE;
}

json_t *
note_index_paths(const NoteIndex *shelves)
{
	json_t *paths = json_array();
	for (IndexKind shelf = 0; shelf < INDEX_NONE; shelf++)
		for (guint i = 0; i < shelves->entries[shelf]->len; i++) {
			const Entry *entry = shelves->entries[shelf]->pdata[i];
			json_array_append_new(paths, json_string(entry->path));
		}
	return paths;
}

static char *
entry_name(const Entry *entry, bool tainted)
{
	const char *name = path_within(entry->path, MEMORY_DIR);
	return entry->fact.stamped && !tainted ? place_shorten(name, SHORT_NAME_MAX)
	                                       : text_line(name, strlen(name));
}

static char *
entry_line(const Entry *entry, IndexKind shelf, bool tainted)
{
	const Fact *fact = &entry->fact;
	g_autofree char *name = entry_name(entry, tainted);
	if (fact->stamped && !tainted)
		return g_strdup_printf("- %s (external)\n", name);

	/* A thread must view a private note, so that it is known to have read it. */
	g_autofree char *description = place_area(entry->path) == AREA_PRIVATE
	    ? g_strdup("")
	    : text_line(fact->description, kinds[shelf].description);
	GString *line = g_string_new(NULL);
	g_string_printf(line, "- %s", name);
	if (fact->stamped)
		g_string_append(line, " (external)");
	else if (fact->inferred && shelf == INDEX_NOTES)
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
		Entry *entry = entries->pdata[i];
		bool trusted = !entry->fact.inferred && !entry->fact.stamped;
		if (fact_holds(&entry->fact, now))
			g_ptr_array_add(
			    trusted || first->len < ALWAYS_LISTED ? first : later, entry);
	}
	g_ptr_array_extend_and_steal(first, later);
	return first;
}

static void
render_shelf(
    GString *out, const NoteIndex *shelves, IndexKind shelf, bool tainted, Time now)
{
	g_autoptr(GPtrArray) ranked = rank(shelves->entries[shelf], now);
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	for (size_t bytes = 0;
	     lines->len < MIN(ranked->len, MOST_LISTED) && bytes < kinds[shelf].bytes;) {
		char *line = entry_line(ranked->pdata[lines->len], shelf, tainted);
		bytes += strlen(line);
		g_ptr_array_add(lines, line);
	}
	if (!lines->len)
		return;

	/* By name, so that touching a note changes no prompt and spoils no cache. */
	g_ptr_array_sort(lines, text_order);
	g_string_append_printf(
	    out, "%s# %s\n", out->len ? "\n" : "", kinds[shelf].heading);
	for (guint i = 0; i < lines->len; i++)
		g_string_append(out, lines->pdata[i]);
	if (lines->len < ranked->len)
		g_string_append(out, "There are more; search finds them.\n");
}

char *
note_index_render(const NoteIndex *shelves, bool tainted, Time now)
{
	GString *out = g_string_new(NULL);
	for (IndexKind shelf = 0; shelf < INDEX_NONE; shelf++)
		render_shelf(out, shelves, shelf, tainted, now);
	return g_string_free(out, FALSE);
}

char *
note_index_faults(const NoteIndex *shelves)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	for (IndexKind shelf = 0; shelf < INDEX_NONE; shelf++)
		for (guint i = 0; i < shelves->entries[shelf]->len; i++) {
			const Entry *entry = shelves->entries[shelf]->pdata[i];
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
note_index_next_change(const NoteIndex *shelves, Time now)
{
	Time next = G_MAXINT64;
	for (IndexKind shelf = 0; shelf < INDEX_NONE; shelf++)
		for (guint i = 0; i < shelves->entries[shelf]->len; i++) {
			const Fact *fact =
			    &((Entry *)shelves->entries[shelf]->pdata[i])->fact;
			Time change =
			    fact->valid_from > now ? fact->valid_from : fact->expires;
			if (change > now)
				next = MIN(next, change);
		}
	return next;
}

char *
note_index_compare(const NoteIndex *shelves, const char *path, const char *text)
{
	const GPtrArray *notes = shelves->entries[INDEX_NOTES];
	g_autoptr(GArray) words = similarity_words(front_body(text));
	const Entry *nearest = NULL;
	double most = CONFLICT_LIKENESS;
	for (guint i = 0; i < notes->len; i++) {
		const Entry *entry = notes->pdata[i];
		double likeness = similarity_between(words, entry->words);
		if (likeness > most && !g_str_equal(entry->path, path)) {
			nearest = entry;
			most = likeness;
		}
	}
	if (!nearest)
		return NULL;
	g_autofree char *name = entry_name(nearest, false);
	return g_strdup_printf(most >= DUPLICATE_LIKENESS
	        ? "/memories/%s says nearly the same. View it, and keep one of the two."
	        : "/memories/%s is on the same matter and may conflict. View it, and settle that.",
	    name);
}
