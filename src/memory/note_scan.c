#include "memory/note_scan.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "memory/listing.h"
#include "memory/note_index.h"
#include "memory/place.h"

static const char *const tops[] = {
	[INDEX_NOTES] = MEMORY_DIR,
	[INDEX_TASKS] = MEMORY_DIR "/tasks",
	[INDEX_SKILLS] = MEMORY_DIR "/skills",
};

typedef struct {
	const char *path;
	Time modified;
} NoteFile;

typedef struct {
	const NoteScan *scan;
	IndexKind kind;
	size_t max_entries; /* still to be looked at */
	GArray *found;
	GStringChunk *paths;
} NoteWalk;

Time
note_scan_modified(int dir, const char *path)
{
	struct stat status;
	return fstatat(dir, path, &status, AT_SYMLINK_NOFOLLOW) == 0
	    ? time_from_timespec(status.st_mtim)
	    : 0;
}

static bool
may_go_on(const NoteWalk *walk)
{
	return walk->max_entries && !g_atomic_int_get(&walk->scan->cancelled);
}

static void
walk_folder(NoteWalk *walk, const char *folder)
{
	g_autoptr(DIR) dir = listing_open(walk->scan->root, folder);
	for (const struct dirent *entry;
	     dir && may_go_on(walk) && (entry = readdir(dir));) {
		struct stat status;
		walk->max_entries--;
		if (entry->d_name[0] == '.' ||
		    fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		g_autofree char *path = g_strconcat(folder, "/", entry->d_name, NULL);
		if (S_ISDIR(status.st_mode) &&
		    index_kind_for_folder(path) == walk->kind) {
			walk_folder(walk, path);
		} else if (S_ISREG(status.st_mode) &&
		    index_kind_for_file(path) == walk->kind) {
			NoteFile found = { g_string_chunk_insert(walk->paths, path),
				time_from_timespec(status.st_mtim) };
			g_array_append_val(walk->found, found);
		}
	}
}

static int
newest_first(const void *left, const void *right)
{
	const NoteFile *a = left, *b = right;
	if (a->modified == b->modified)
		return strcmp(a->path, b->path);
	return a->modified > b->modified ? -1 : 1;
}

static bool
is_wanted(const NoteScan *scan, IndexKind kind, const char *path)
{
	g_autoptr(GBytes) bytes =
	    file_read_beneath(scan->root, path, INDEX_MAX_FILE, NULL);
	if (!bytes)
		return false;
	g_auto(Fact) fact = fact_read_file(bytes, scan->zone);
	return index_kind_wants(kind, &fact, scan->now);
}

static bool
scan_kind(const NoteScan *scan, IndexKind kind, json_t *paths)
{
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(NoteFile));
	g_autoptr(GStringChunk) strings = g_string_chunk_new(256 * KIB);
	NoteWalk walk = { scan, kind, scan->max_entries, found, strings };
	walk_folder(&walk, tops[kind]);
	g_array_sort(found, newest_first);

	for (guint i = 0, taken = 0;
	     i < found->len && taken < INDEX_SIZE && !g_atomic_int_get(&scan->cancelled);
	     i++) {
		const char *path = g_array_index(found, NoteFile, i).path;
		if (found->len <= INDEX_SIZE || is_wanted(scan, kind, path)) {
			json_array_append_new(paths, json_string(path));
			taken++;
		}
	}
	return may_go_on(&walk);
}

bool
note_scan_run(const NoteScan *scan, json_t *paths)
{
	bool complete = true;
	for (IndexKind kind = 0; kind < INDEX_NONE; kind++)
		complete &= scan_kind(scan, kind, paths);
	return complete;
}
