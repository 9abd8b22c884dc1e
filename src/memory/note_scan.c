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
} Found;

typedef struct {
	const NoteScan *survey;
	IndexKind shelf;
	size_t effort; /* what is left of it */
	GArray *found;
	GStringChunk *paths;
} Walk;

Time
note_scan_modified(int dir, const char *path)
{
	struct stat status;
	return fstatat(dir, path, &status, AT_SYMLINK_NOFOLLOW) == 0
	    ? time_from_timespec(status.st_mtim)
	    : 0;
}

static bool
may_go_on(const Walk *walk)
{
	return walk->effort && !g_atomic_int_get(&walk->survey->cancelled);
}

static void
walk_folder(Walk *walk, const char *folder)
{
	g_autoptr(DIR) dir = listing_open(walk->survey->root, folder);
	for (const struct dirent *entry;
	     dir && may_go_on(walk) && (entry = readdir(dir));) {
		struct stat status;
		walk->effort--;
		if (entry->d_name[0] == '.' ||
		    fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		g_autofree char *path = g_strconcat(folder, "/", entry->d_name, NULL);
		if (S_ISDIR(status.st_mode) &&
		    index_kind_for_folder(path) == walk->shelf) {
			walk_folder(walk, path);
		} else if (S_ISREG(status.st_mode) &&
		    index_kind_for_file(path) == walk->shelf) {
			Found found = { g_string_chunk_insert(walk->paths, path),
				time_from_timespec(status.st_mtim) };
			g_array_append_val(walk->found, found);
		}
	}
}

static int
newest_first(const void *left, const void *right)
{
	const Found *a = left, *b = right;
	if (a->modified == b->modified)
		return strcmp(a->path, b->path);
	return a->modified > b->modified ? -1 : 1;
}

static bool
is_wanted(const NoteScan *survey, IndexKind shelf, const char *path)
{
	g_autoptr(GBytes) bytes =
	    file_read_beneath(survey->root, path, INDEX_MAX_FILE, NULL);
	if (!bytes)
		return false;
	g_auto(Fact) fact = fact_read_file(bytes, survey->zone);
	return index_kind_wants(shelf, &fact, survey->now);
}

static bool
survey_shelf(const NoteScan *survey, IndexKind shelf, json_t *paths)
{
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(Found));
	g_autoptr(GStringChunk) strings = g_string_chunk_new(256 * KIB);
	Walk walk = { survey, shelf, survey->effort, found, strings };
	walk_folder(&walk, tops[shelf]);
	g_array_sort(found, newest_first);

	for (guint i = 0, taken = 0; i < found->len && taken < INDEX_SIZE &&
	     !g_atomic_int_get(&survey->cancelled);
	     i++) {
		const char *path = g_array_index(found, Found, i).path;
		if (found->len <= INDEX_SIZE || is_wanted(survey, shelf, path)) {
			json_array_append_new(paths, json_string(path));
			taken++;
		}
	}
	return may_go_on(&walk);
}

bool
note_scan_run(const NoteScan *survey, json_t *paths)
{
	bool complete = true;
	for (IndexKind shelf = 0; shelf < INDEX_NONE; shelf++)
		complete &= survey_shelf(survey, shelf, paths);
	return complete;
}
