#include "memory/note_scan.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "memory/listing.h"
#include "memory/passed_over.h"
#include "memory/place.h"

/* Of knowledge/, which may be vast and is in no index. */
#define MOST_KNOWLEDGE 200
#define MOST_SKILL_ENTRIES 20000

typedef struct {
	const char *path;
	NoteTimes times;
} NoteFile;

typedef struct {
	NoteScan *scan;
	IndexKind kind;
	size_t max_entries; /* still to be looked at */
	GArray *found;
	GStringChunk *paths;
} NoteWalk;

static bool
may_go_on(const NoteWalk *walk)
{
	return walk->max_entries && !g_atomic_int_get(&walk->scan->cancelled);
}

static void
add_missed(NoteScan *scan, const char *path, const char *why)
{
	g_autofree char *valid = why ? g_utf8_make_valid(path, -1) : NULL;
	if (why)
		field_set_str(scan->missed, valid, why);
}

/* moved: the change time of a folder above, whose files keep theirs when it is moved in.
 */
static void
walk_folder(NoteWalk *walk, const char *folder, Time moved)
{
	g_autoptr(DIR) dir = listing_open(walk->scan->root, folder);
	g_autoptr(GPtrArray) below = g_ptr_array_new_with_free_func(g_free);
	guint earlier = walk->found->len;
	bool has_files = false;
	struct stat status;
	if (dir && !place_is_fixed(folder) && fstat(dirfd(dir), &status) == 0)
		moved = MAX(moved, time_from_timespec(status.st_ctim));
	for (const struct dirent *entry;
	     dir && may_go_on(walk) && (entry = readdir(dir));) {
		walk->max_entries--;
		if (entry->d_name[0] == '.' ||
		    fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		g_autofree char *path = g_strconcat(folder, "/", entry->d_name, NULL);
		if (walk->kind != INDEX_SKILLS || place_is_fixed(folder))
			add_missed(walk->scan, path, passed_over_why(path, &status));
		has_files |= S_ISREG(status.st_mode) && !file_is_temporary(entry->d_name);
		if (S_ISDIR(status.st_mode) &&
		    index_kind_for_folder(path) == walk->kind) {
			g_ptr_array_add(below, g_steal_pointer(&path));
		} else if (S_ISREG(status.st_mode) && walk->kind != INDEX_NONE &&
		    index_kind_for_file(path) == walk->kind) {
			NoteFile file = { g_string_chunk_insert(walk->paths, path),
				{ time_from_timespec(status.st_mtim),
				    MAX(moved, time_from_timespec(status.st_ctim)) } };
			g_array_append_val(walk->found, file);
		}
	}
	/* What lies below a SKILL.md is that skill's, and may be a whole library. */
	bool in_skill = walk->kind == INDEX_SKILLS && !place_is_fixed(folder);
	for (guint i = 0;
	     i < below->len && !(in_skill && !i && walk->found->len > earlier); i++)
		walk_folder(walk, below->pdata[i], moved);
	if (in_skill && has_files && walk->found->len == earlier)
		add_missed(walk->scan, folder, NOT_A_SKILL);
}

static int
newest_first(const void *left, const void *right)
{
	const NoteFile *a = left, *b = right;
	if (a->times.modified == b->times.modified)
		return strcmp(a->path, b->path);
	return a->times.modified > b->times.modified ? -1 : 1;
}

/* An older note is wanted only for its pin or its subject. */
static bool
is_wanted(const NoteScan *scan, const char *path, bool older)
{
	g_autoptr(GBytes) bytes =
	    file_read_beneath(scan->root, path, INDEX_MAX_FILE, NULL);
	if (!bytes)
		return false;
	g_auto(Fact) fact = fact_read_file(bytes, scan->zone);
	return index_wants(path, &fact, scan->now) &&
	    (!older || fact.pinned || fact.subject);
}

static bool
scan_kind(NoteScan *scan, IndexKind kind, const char *top, size_t max_entries)
{
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(NoteFile));
	g_autoptr(GStringChunk) strings = g_string_chunk_new(4 * KIB);
	NoteWalk walk = { scan, kind, max_entries, found, strings };
	walk_folder(&walk, top, 0);
	g_array_sort(found, newest_first);
	bool all = kind == INDEX_SKILLS || found->len <= INDEX_SIZE;
	for (guint i = 0, taken = 0;
	     i < found->len && !g_atomic_int_get(&scan->cancelled); i++) {
		const NoteFile *file = &g_array_index(found, NoteFile, i);
		bool older = taken >= INDEX_SIZE;
		scan->latest = MAX(scan->latest, file->times.changed);
		if (all ||
		    ((!older || file->times.changed > scan->since) &&
		        is_wanted(scan, file->path, older))) {
			json_array_append_new(scan->paths, json_string(file->path));
			taken++;
		}
	}
	return may_go_on(&walk);
}

bool
note_scan_run(NoteScan *scan)
{
	scan_kind(scan, INDEX_SKILLS, MEMORY_DIR "/skills", MOST_SKILL_ENTRIES);
	scan_kind(scan, INDEX_NONE, MEMORY_DIR "/knowledge", MOST_KNOWLEDGE);
	bool notes = scan_kind(scan, INDEX_NOTES, MEMORY_DIR, scan->max_entries);
	return scan_kind(scan, INDEX_TASKS, MEMORY_DIR "/tasks", scan->max_entries) &&
	    notes;
}
