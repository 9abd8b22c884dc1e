#include "memory/note_text.h"

#include <string.h>

#include "base/conflict.h"
#include "base/front.h"
#include "base/lines.h"
#include "base/text.h"
#include "memory/place.h"
#include "memory/similarity.h"

/* So many of the newest are listed before older ones that the owner has confirmed. */
#define ALWAYS_LISTED 10
#define MOST_LISTED 50
#define MOST_CHANGES 20
#define MOST_FAULTS 10
#define DUPLICATE_SIMILARITY 0.85
#define CONFLICT_SIMILARITY 0.45

/* In characters: of one description, of all the skills', and of the shortest worth
 * giving. */
#define NOTE_DESCRIPTION 120
#define SKILL_DESCRIPTIONS 10000
#define LEAST_DESCRIPTION 16

#define HOW_PRIVATE "view /memories/private"
#define GONE "- gone, done or expired: "

static const struct {
	const char *heading, *noun;
	const char *how; /* to see the stamped ones */
	size_t bytes;
} kinds[] = {
	[INDEX_NOTES] = { "Notes", "note",
	    "search, or view /memories/notes with external: true", 3000 },
	[INDEX_TASKS] = { "Open tasks", "task",
	    "view /memories/tasks with external: true", 1500 },
	[INDEX_SKILLS] = { "Skills (view one before you follow it)", "skill",
	    "view /memories/skills with external: true", G_MAXSIZE },
};

static Labels
labels_of(const NoteEntry *entry)
{
	return (Labels){ entry->fact.stamped, entry->private };
}

static char *
entry_name(const NoteEntry *entry)
{
	const char *name = path_within(entry->path, MEMORY_DIR);
	return text_line(name, strlen(name));
}

/* A skill is chosen by the clause that says when to use it, so that part is cut last. */
static char *
shorten(const char *description, size_t max)
{
	const char *when =
	    strcasestr(description, "use when") ?: strcasestr(description, ". use ");
	if (!when || (size_t)g_utf8_strlen(description, -1) <= max)
		return text_line(description, max);
	when += strspn(when, ". ");
	g_autofree char *what = g_strndup(description, when - description);
	size_t for_what = max / 3 < LEAST_DESCRIPTION
	    ? 0
	    : MIN(max / 3, (size_t)g_utf8_strlen(what, -1));
	g_autofree char *tail = text_line(when, max - for_what);
	g_autofree char *head =
	    for_what ? text_line(what, max - g_utf8_strlen(tail, -1)) : NULL;
	return head ? g_strconcat(head, " ", tail, NULL) : g_steal_pointer(&tail);
}

static char *
entry_line(const NoteEntry *entry, size_t most_described)
{
	const Fact *fact = &entry->fact;
	g_autofree char *name = entry_name(entry);
	g_autofree char *description = most_described < LEAST_DESCRIPTION
	    ? g_strdup("")
	    : shorten(fact->description, most_described);
	GString *line = g_string_new(NULL);
	g_string_printf(line, "- %s", name);
	if (fact->stamped)
		g_string_append(line, " (external)");
	else if (fact->inferred && index_kind_for_folder(entry->path) == INDEX_NOTES)
		g_string_append(line, " (inferred)");
	if (fact->type)
		g_string_append_printf(line, " (%s)", fact->type);
	if (fact->subject)
		g_string_append_printf(line, " (about %s)", fact->subject);
	if (fact->confidence)
		g_string_append_printf(line, " (confidence %s)", fact->confidence);
	g_string_append_printf(line, "%s%s\n", *description ? ": " : "", description);
	return g_string_free(line, FALSE);
}

/* The entries that may be listed now, in the order of their claim to a place. */
static GPtrArray *
rank(const GPtrArray *entries, Labels labels, Time now, Withheld *withheld)
{
	GPtrArray *first = g_ptr_array_new(), *later = g_ptr_array_new();
	for (guint i = 0; i < entries->len; i++) {
		NoteEntry *entry = entries->pdata[i];
		bool trusted = !entry->fact.inferred && !entry->fact.stamped;
		if (fact_holds(&entry->fact, now) && !entry->pinned &&
		    labels_admit(labels, labels_of(entry), withheld))
			g_ptr_array_add(
			    trusted || first->len < ALWAYS_LISTED ? first : later, entry);
	}
	g_ptr_array_extend_and_steal(first, later);
	return first;
}

/* The greatest length to which the descriptions can all be cut, and fit. */
static size_t
even_length(const GPtrArray *skills)
{
	size_t low = 0, high = SKILL_DESCRIPTIONS;
	while (low < high) {
		size_t length = (low + high + 1) / 2, total = 0;
		for (guint i = 0; i < skills->len; i++) {
			const NoteEntry *skill = skills->pdata[i];
			total += MIN(
			    length, (size_t)g_utf8_strlen(skill->fact.description, -1));
		}
		if (total <= SKILL_DESCRIPTIONS)
			low = length;
		else
			high = length - 1;
	}
	return low;
}

static void
append_section(
    GString *out, const NoteIndex *notes, IndexKind kind, Labels labels, Time now)
{
	Withheld withheld = { 0 };
	g_autoptr(GPtrArray) ranked = rank(notes->entries[kind], labels, now, &withheld);
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	size_t described = kind == INDEX_SKILLS ? even_length(ranked) : NOTE_DESCRIPTION;
	guint most = kind == INDEX_SKILLS ? ranked->len : MIN(ranked->len, MOST_LISTED);
	for (size_t bytes = 0; lines->len < most && bytes < kinds[kind].bytes;) {
		char *line = entry_line(ranked->pdata[lines->len], described);
		bytes += strlen(line);
		g_ptr_array_add(lines, line);
	}
	if (!lines->len && !withheld.external && !withheld.private)
		return;

	/* Sort the lines by name, so that touching a note spoils no prompt cache. */
	g_ptr_array_sort(lines, text_order);
	g_string_append_printf(
	    out, "%s# %s\n", out->len ? "\n" : "", kinds[kind].heading);
	for (guint i = 0; i < lines->len; i++)
		g_string_append(out, lines->pdata[i]);
	withheld_append(out, withheld, kinds[kind].noun, kinds[kind].how, HOW_PRIVATE);
	if (lines->len < ranked->len ||
	    (kind != INDEX_SKILLS && notes->entries[kind]->len >= INDEX_SIZE))
		g_string_append(out, "There are more; search finds them.\n");
}

char *
note_text_index(const NoteIndex *notes, Labels labels, Time now)
{
	GString *out = g_string_new(NULL);
	for (IndexKind kind = 0; kind < INDEX_NONE; kind++)
		append_section(out, notes, kind, labels, now);
	return g_string_free(out, FALSE);
}

static int
by_path(const void *a, const void *b)
{
	return strcmp((*(NoteEntry *const *)a)->path, (*(NoteEntry *const *)b)->path);
}

/* All the entries, by path; with now, only those that hold then. */
static GPtrArray *
all_entries(const NoteIndex *notes, Time now)
{
	GPtrArray *all = g_ptr_array_new();
	for (IndexKind kind = 0; kind < INDEX_NONE; kind++)
		for (guint i = 0; i < notes->entries[kind]->len; i++) {
			NoteEntry *entry = notes->entries[kind]->pdata[i];
			if (!now || fact_holds(&entry->fact, now))
				g_ptr_array_add(all, entry);
		}
	g_ptr_array_sort(all, by_path);
	return all;
}

char *
note_text_pinned(const NoteIndex *notes, size_t share, Time now, json_t *left_out)
{
	g_autoptr(GPtrArray) all = all_entries(notes, now);
	GString *out = g_string_new(NULL);
	for (guint i = 0; i < all->len; i++) {
		const NoteEntry *entry = all->pdata[i];
		if (!entry->pinned)
			continue;
		g_autofree char *name = entry_name(entry);
		g_autofree char *description = front_lines(entry->pinned, "description");
		g_autofree char *body =
		    g_strchomp(conflict_strip(front_body(entry->pinned)));
		bool fits = out->len + strlen(body) <= share;
		g_string_append_printf(out, "\n# Pinned: %s%s\n%s%s\n", name,
		    entry->fact.inferred ? " (inferred)" : "", description,
		    fits ? body : "[It is too long to be here. View it.]");
		if (!fits)
			strings_add(left_out, entry->path);
	}
	return g_string_free(out, FALSE);
}

char *
note_text_changes(
    const NoteIndex *notes, Labels labels, Time since, const json_t *seen, Time now)
{
	GString *out = g_string_new(NULL);
	g_autoptr(GPtrArray) all =
	    notes->changed > since ? all_entries(notes, now) : NULL;
	Withheld withheld = { 0 };
	guint count = 0;
	for (guint i = 0; all && i < all->len; i++) {
		const NoteEntry *entry = all->pdata[i];
		if (entry->times.changed <= since || entry->pinned ||
		    field_is(seen, entry->path, entry->digest) ||
		    !labels_admit(labels, labels_of(entry), &withheld) ||
		    ++count > MOST_CHANGES)
			continue;
		g_autofree char *line = entry_line(entry, NOTE_DESCRIPTION);
		g_string_append(out, line);
	}
	if (count > MOST_CHANGES)
		g_string_append_printf(out, "- and %u more\n", count - MOST_CHANGES);
	withheld_append(
	    out, withheld, "change", "view /memories with external: true", HOW_PRIVATE);
	return g_string_free(out, FALSE);
}

/* Whether a line of an index starts with the name of one of the entries. */
static bool
names_one_of(const char *line, const GPtrArray *entries)
{
	for (guint i = 0; i < entries->len; i++) {
		const char *name =
		    path_within(((NoteEntry *)entries->pdata[i])->path, MEMORY_DIR);
		if (g_str_has_prefix(line, name) && strchr(" :\n", line[strlen(name)]))
			return true;
	}
	return false;
}

char *
note_text_departures(
    const NoteIndex *notes, const char *told, const char *index, Time now)
{
	g_autoptr(GPtrArray) all = NULL;
	GString *out = g_string_new(NULL);
	for (const char *at = told; *at; at = lines_next(at)) {
		if (!g_str_has_prefix(at, "- notes/") &&
		    !g_str_has_prefix(at, "- tasks/") &&
		    !g_str_has_prefix(at, "- skills/"))
			continue;
		g_autofree char *line = g_strndup(at + 2, strcspn(at + 2, "\n"));
		if (strstr(index, line))
			continue;
		all = all ?: all_entries(notes, now);
		g_autofree char *gone = g_strconcat(GONE, line, "\n", NULL);
		if (!names_one_of(line, all) && !strstr(told, gone) &&
		    !strstr(out->str, gone))
			g_string_append(out, gone);
	}
	return g_string_free(out, FALSE);
}

char *
note_text_similar(
    const NoteIndex *notes, Labels labels, const char *path, const char *text)
{
	const GPtrArray *entries = notes->entries[INDEX_NOTES];
	g_autoptr(GArray) words = similarity_words(front_body(text));
	const NoteEntry *nearest = NULL;
	double most = CONFLICT_SIMILARITY;
	for (guint i = 0; i < entries->len; i++) {
		const NoteEntry *entry = entries->pdata[i];
		double similarity = similarity_between(words, entry->words);
		if (similarity > most && !g_str_equal(entry->path, path) &&
		    labels_admit(labels, labels_of(entry), &(Withheld){ 0 })) {
			nearest = entry;
			most = similarity;
		}
	}
	if (!nearest)
		return NULL;
	g_autofree char *name = entry_name(nearest);
	return g_strdup_printf(most >= DUPLICATE_SIMILARITY
	        ? "/memories/%s says nearly the same. View it, and keep one of the two."
	        : "/memories/%s is on the same matter and may conflict. View it, and settle that.",
	    name);
}

static const char *
fault_of(const NoteEntry *entry)
{
	if (entry->fact.fault || !entry->fact.pinned)
		return entry->fact.fault;
	if (entry->pinned)
		return conflict_find(entry->pinned)
		    ? "the lines between its conflict markers are left out"
		    : NULL;
	return entry->fact.stamped && !entry->private
	    ? "pin: has no effect on a stamped note; read it, and run 'nightdesk confirm'"
	    : "pin: has no effect in private/ or skills/";
}

char *
note_text_faults(const NoteIndex *notes)
{
	g_autoptr(GPtrArray) all = all_entries(notes, 0);
	g_autoptr(json_t) lines = json_array();
	for (guint i = 0; i < all->len && json_array_size(lines) < MOST_FAULTS; i++) {
		const char *fault = fault_of(all->pdata[i]);
		g_autofree char *name = fault ? entry_name(all->pdata[i]) : NULL;
		if (fault)
			json_array_append_new(
			    lines, json_sprintf(MEMORY_DIR "/%s: %s", name, fault));
	}
	return json_array_size(lines) ? strings_join(lines, "\n") : NULL;
}
