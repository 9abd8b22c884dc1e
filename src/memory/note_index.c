#include "memory/note_index.h"

#include <string.h>

#include "base/front.h"
#include "base/text.h"
#include "memory/place.h"
#include "memory/similarity.h"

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

/* A task's stamped twin is no task of its own: viewing the task names it. */
IndexKind
index_kind_for_file(const char *path)
{
	const char *name = strrchr(path, '/') + 1;
	IndexKind kind = index_kind_for_folder(path);
	bool listed = kind == INDEX_SKILLS ? g_ascii_strcasecmp(name, "SKILL.md") == 0
	                                   : place_is_note(path) &&
	        !(place_is_task(path) && place_is_stamped_twin(path));
	return listed && !file_is_temporary(name) && !strstr(path, "/.") &&
	        g_utf8_validate(path, -1, NULL)
	    ? kind
	    : INDEX_NONE;
}

bool
index_wants(const char *path, const Fact *fact, Time now)
{
	return fact_holds(fact, MAX(now, fact->valid_from)) &&
	    !(fact->closed && place_is_task(path));
}

static void
entry_free(void *data)
{
	NoteEntry *entry = data;
	g_free(entry->path);
	fact_clear(&entry->fact);
	g_free(entry->digest);
	g_array_unref(entry->words);
	g_free(entry->pinned);
	g_free(entry);
}

static NoteEntry *
entry_new(const char *path, GBytes *bytes, NoteTimes times, GTimeZone *zone)
{
	const char *raw = g_bytes_get_data(bytes, NULL);
	NoteEntry *entry = g_new(NoteEntry, 1);
	*entry = (NoteEntry){ .path = g_strdup(path),
		.fact = fact_read_file(bytes, zone),
		.times = times,
		.digest = text_digest(raw, g_bytes_get_size(bytes)),
		.words = similarity_words(front_body(raw)),
		.private = place_area(path) == AREA_PRIVATE };
	if (entry->fact.pinned && !entry->fact.stamped && place_can_pin(path))
		entry->pinned = text_decode_bytes(bytes, NULL);
	return entry;
}

NoteIndex *
note_index_new(void)
{
	NoteIndex *notes = g_new0(NoteIndex, 1);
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
		Time modified = entry->times.modified;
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
	return a->times.modified == b->times.modified
	    ? strcmp(a->path, b->path) < 0
	    : a->times.modified > b->times.modified;
}

static void
insert_entry(GPtrArray *entries, NoteEntry *entry)
{
	int at = 0;
	while ((guint)at < entries->len && comes_before(entries->pdata[at], entry))
		at++;
	g_ptr_array_insert(entries, at, entry);
}

static void
drop_oldest(GPtrArray *entries)
{
	for (guint i = entries->len; i-- > INDEX_SIZE;)
		if (!((const NoteEntry *)entries->pdata[i])->pinned)
			g_ptr_array_remove_index(entries, i);
}

bool
note_index_put(NoteIndex *notes, const char *path, GBytes *bytes, NoteTimes times,
    GTimeZone *zone, Time now)
{
	IndexKind kind = index_kind_for_file(path);
	if (kind == INDEX_NONE)
		return false;
	GPtrArray *entries = notes->entries[kind];
	bool was_full = entries->len >= INDEX_SIZE;
	Time known = remove_entry(entries, path);
	times.modified = MAX(times.modified, known);
	notes->changed = MAX(notes->changed, times.changed);
	NoteEntry *entry = bytes ? entry_new(path, bytes, times, zone) : NULL;
	if (entry && index_wants(path, &entry->fact, now))
		insert_entry(entries, entry);
	else if (entry)
		entry_free(entry);
	if (kind == INDEX_SKILLS)
		return false;
	drop_oldest(entries);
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
