#include "approvals/snapshot.h"

#include <dirent.h>
#include <glob.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "approvals/names.h"
#include "base/error.h"
#include "base/file.h"
#include "base/layout.h"
#include "base/text.h"
#include "base/workdir.h"
#include "sys/file_times.h"

#define MAX_FILES 200000

/* Bytes that are hashed. Past them a file is known by its inode and change time. */
#define MAX_HASHED (8 * MIB)

/* Bytes of text that are shown: of one file, and of all. */
#define MAX_SHOWN (8 * KIB)
#define MAX_ALL_SHOWN (32 * KIB)

/* Named folders in which the other names are looked up too, as after a cd. */
#define MAX_BASES 8

/* Links may lead a pattern anywhere, so only this many of its parts may be wild. */
#define MAX_WILD_PARTS 2

typedef struct {
	const SnapshotSpec *spec;
	Snapshot *snapshot;
	char *work, *private_notes;
	GPtrArray *bases;    /* the folders that a relative name may start from */
	GHashTable *counted; /* the names that are done, each with its real path */
	GHashTable *visited; /* real paths, under the name in hand */
	const char
	    *reached; /* the folder being summed, which is in the snapshot's reached */
	size_t files, hashed, shown;
} SnapshotWalk;

static bool
is_in_any(const char *path, const char *const *folders)
{
	for (; folders && *folders; folders++)
		if (path_within(path, *folders))
			return true;
	return false;
}

/* path's place in work/, or NULL. A folder's is the same before and after it turns
 * private. */
static const char *
place_of(const SnapshotWalk *walk, const char *path)
{
	const char *rest = path_within(path, walk->work);
	if (rest && g_str_has_prefix(rest, WORK_PRIVATE "/" WORK_THREADS "/"))
		rest += strlen(WORK_PRIVATE "/");
	return rest && !*rest ? "." : rest;
}

static bool
counts_whole(const SnapshotWalk *walk, const char *path)
{
	return path_within(path, walk->work) || is_in_any(path, walk->spec->projects);
}

static bool
counts(const SnapshotWalk *walk, const char *path)
{
	return counts_whole(walk, path) ||
	    (is_in_any(path, walk->spec->elsewhere) &&
	        !g_file_test(path, G_FILE_TEST_IS_DIR));
}

static bool
must_stop(SnapshotWalk *walk)
{
	return ++walk->files > MAX_FILES ||
	    (walk->spec->cancelled && g_atomic_int_get(walk->spec->cancelled));
}

static void
note_reached(SnapshotWalk *walk, const char *real)
{
	const char *place = place_of(walk, real), *rest = path_within(real, walk->work);
	g_autofree char *path =
	    g_canonicalize_filename(place ?: real, place ? walk->work : "/");
	/* JSON holds only UTF-8, so a file of another name is covered by its folder. */
	for (const char *bad; !g_utf8_validate(path, -1, &bad);)
		*(char *)memrchr(path, '/', bad - path) = '\0';
	strings_add(walk->snapshot->reached, path);
	walk->snapshot->private |= (rest && path_within(rest, WORK_PRIVATE)) ||
	    (walk->private_notes && path_within(real, walk->private_notes));
}

static void
sum_text(GChecksum *sum, const char *text)
{
	g_checksum_update(sum, (const guchar *)text, (gssize)strlen(text) + 1);
}

static void
show(SnapshotWalk *walk, const char *name, GBytes *bytes)
{
	size_t size = g_bytes_get_size(bytes);
	if (size > MAX_SHOWN || walk->shown + size > MAX_ALL_SHOWN ||
	    !bytes_are_text(bytes))
		return;
	walk->shown += size;
	g_autofree char *text = g_utf8_make_valid(g_bytes_get_data(bytes, NULL), -1);
	field_set_str(walk->snapshot->texts, name, text);
}

static void
sum_file(SnapshotWalk *walk, GChecksum *sum, const char *real, const struct stat *status,
    const char *shown_as)
{
	size_t room = MAX_HASHED - walk->hashed;
	g_autoptr(GBytes) bytes =
	    (size_t)status->st_size <= room ? file_read_real(real, room, NULL) : NULL;
	g_autofree char *identity = bytes
	    ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes)
	    : g_strdup_printf("%ju %jd %jd.%ld", (uintmax_t)status->st_ino,
	          (intmax_t)status->st_size, (intmax_t)status->st_ctim.tv_sec,
	          status->st_ctim.tv_nsec);
	walk->hashed += bytes ? g_bytes_get_size(bytes) : 0;
	sum_text(sum, identity);
	if (bytes && shown_as && counts_whole(walk, real))
		show(walk, shown_as, bytes);
}

static int
is_entry(const struct dirent *entry)
{
	return !g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, "..");
}

/* real is NULL for a link that leads nowhere. A file's text is shown under shown_as, if
 * any. */
static void
sum_path(SnapshotWalk *walk, GChecksum *sum, const char *real, const char *shown_as)
{
	sum_text(sum, real ? place_of(walk, real) ?: real : "");
	struct stat status;
	if (must_stop(walk) || !real || !counts(walk, real) || lstat(real, &status) < 0 ||
	    !g_hash_table_add(walk->visited, g_strdup(real)))
		return;
	const char *outer = walk->reached;
	if (!outer || !path_within(real, outer))
		note_reached(walk, real);
	if (!S_ISDIR(status.st_mode)) {
		sum_file(walk, sum, real, &status, shown_as);
		return;
	}

	walk->reached = real;
	g_autofree struct dirent **entries = NULL;
	int count = scandir(real, &entries, is_entry, alphasort);
	for (int i = 0; i < count; i++) {
		g_autofree struct dirent *entry = entries[i];
		g_autofree char *inner = g_build_filename(real, entry->d_name, NULL);
		bool plain = entry->d_type == DT_REG || entry->d_type == DT_DIR;
		g_autofree char *target = plain ? NULL : realpath(inner, NULL);
		sum_text(sum, entry->d_name);
		sum_path(walk, sum, plain ? inner : target, NULL);
	}
	walk->reached = outer;
}

/* In prose and in patterns, "." and "kept" are no names, and those folders keep changing.
 */
static bool
is_container(const char *place)
{
	return place &&
	    (g_str_equal(place, ".") ||
	        (workdir_is_managed(place) && !strchr(place, '/')));
}

static void
add_path(SnapshotWalk *walk, const char *path, bool word)
{
	g_autofree char *real = realpath(path, NULL);
	g_autofree char *spelled = g_canonicalize_filename(path, "/");
	const char *known = !real         ? NULL
	    : counts_whole(walk, spelled) ? spelled
	    : counts(walk, real)          ? real
	                                  : NULL;
	const char *place = known ? place_of(walk, known) : NULL;
	if (!known || (word && is_container(place)) ||
	    !g_hash_table_add(
	        walk->counted, g_strconcat(place ?: known, "\n", real, NULL)))
		return;

	g_autofree char *raw =
	    place ? g_strconcat("work/", place, NULL) : g_strdup(known);
	g_autofree char *name = g_utf8_make_valid(raw, -1);
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	json_t *files = walk->snapshot->files;
	if (field_str(files, name))
		sum_text(sum, field_str(files, name));
	g_hash_table_remove_all(walk->visited);
	note_reached(walk, known);
	sum_path(walk, sum, real, name);
	field_set_str(files, name, g_checksum_get_string(sum));
	if (walk->spec->commands && walk->bases->len < MAX_BASES &&
	    g_file_test(real, G_FILE_TEST_IS_DIR))
		g_ptr_array_add(walk->bases, g_steal_pointer(&real));
}

static void
add_matches(SnapshotWalk *walk, const char *pattern)
{
	g_autofree char *plain = g_canonicalize_filename(pattern, "/");
	g_auto(GStrv) parts = g_strsplit(plain, "/", -1);
	int wild = 0;
	for (char **part = parts; *part; part++)
		wild += strpbrk(*part, "*?[") != NULL;
	glob_t matches;
	if (!wild || wild > MAX_WILD_PARTS || glob(plain, 0, NULL, &matches) != 0)
		return;
	for (size_t i = 0; i < matches.gl_pathc && !must_stop(walk); i++)
		add_path(walk, matches.gl_pathv[i], true);
	globfree(&matches);
}

static void
add_name(SnapshotWalk *walk, const char *base, const Name *name)
{
	g_autofree char *path =
	    g_build_filename(*name->text == '/' ? "/" : base, name->text, NULL);
	add_path(walk, path, name->word);
	if (walk->spec->commands && name->word)
		add_matches(walk, path);
}

static void
add_names(SnapshotWalk *walk)
{
	const SnapshotSpec *spec = walk->spec;
	g_autoptr(GArray) names =
	    names_find(spec->args, spec->commands ? walk->work : NULL);
	for (guint base = 0; base < walk->bases->len; base++)
		for (guint i = 0; i < names->len; i++) {
			const Name *name = &g_array_index(names, Name, i);
			/* From any but the first base, "." is only a word for that base.
			 */
			if (base && (*name->text == '/' || g_str_equal(name->text, ".")))
				continue;
			add_name(walk, walk->bases->pdata[base], name);
			if (!base && g_str_has_prefix(name->text, "work/"))
				add_name(walk, spec->desk, name);
		}
}

static bool
changed_within(SnapshotWalk *walk, const char *path, const json_t *times)
{
	struct stat status;
	if (must_stop(walk) || lstat(path, &status) < 0)
		return false;
	gint64 changed = file_times_changed(&status);
	for (size_t i = 0; i < json_array_size(times); i++) {
		const json_t *span = json_array_get(times, i);
		if (json_integer_value(json_array_get(span, 0)) <= changed &&
		    changed <= json_integer_value(json_array_get(span, 1)))
			return true;
	}
	g_autoptr(GDir) dir = S_ISDIR(status.st_mode) ? g_dir_open(path, 0, NULL) : NULL;
	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		g_autofree char *inner = g_build_filename(path, name, NULL);
		if (changed_within(walk, inner, times))
			return true;
	}
	return false;
}

static void
add_written(SnapshotWalk *walk)
{
	const SnapshotSpec *spec = walk->spec;
	json_t *written = walk->snapshot->written;
	json_array_extend(written, (json_t *)spec->written);
	g_autoptr(GDir) dir =
	    json_array_size(spec->write_times) ? g_dir_open(walk->work, 0, NULL) : NULL;
	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		g_autofree char *path = g_build_filename(walk->work, name, NULL);
		if (!workdir_is_managed(name) && g_utf8_validate(name, -1, NULL) &&
		    changed_within(walk, path, spec->write_times))
			strings_add(written, name);
	}
	for (const char *const *project = spec->projects;
	     json_array_size(spec->project_times) && project && *project; project++)
		if (changed_within(walk, *project, spec->project_times))
			strings_add(written, *project);
	for (size_t i = 0; i < json_array_size(written); i++) {
		g_autofree char *path = g_canonicalize_filename(
		    json_string_value(json_array_get(written, i)), walk->work);
		add_path(walk, path, false);
	}
}

static void
walk_all(SnapshotWalk *walk)
{
	const SnapshotSpec *spec = walk->spec;
	g_autofree char *folder =
	    spec->folder ? workdir_path(walk->work, spec->folder) : NULL;
	if (!spec->in_folder)
		g_ptr_array_add(walk->bases, g_strdup(walk->work));
	if (folder && spec->commands)
		g_ptr_array_add(walk->bases, g_strdup(folder));
	add_names(walk);
	add_written(walk);
	if (!folder || !spec->whole_folder)
		return;
	note_reached(walk, folder);
	if (!workdir_is_empty(walk->work, spec->folder))
		add_path(walk, folder, false);
}

Snapshot *
snapshot_take(const SnapshotSpec *spec, GError **err)
{
	g_autoptr(Snapshot) snapshot = g_new(Snapshot, 1);
	*snapshot =
	    (Snapshot){ json_object(), json_object(), json_array(), json_array(), false };
	g_autofree char *work = workdir_root(spec->desk);
	g_autofree char *notes =
	    g_build_filename(spec->desk, MEMORY_DIR, "private", NULL);
	g_autofree char *real_notes = realpath(notes, NULL);
	g_autoptr(GPtrArray) bases = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) counted =
	    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) visited =
	    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	SnapshotWalk walk = { spec, snapshot, work, real_notes, bases, counted, visited,
		NULL, 0, 0, 0 };
	walk_all(&walk);
	if (walk.files <= MAX_FILES)
		return g_steal_pointer(&snapshot);
	fail(err, EX_DATAERR,
	    "an approval would have to cover more than %d files; remove some, or pack them in an archive",
	    MAX_FILES);
	return NULL;
}

void
snapshot_free(Snapshot *snapshot)
{
	json_decref(snapshot->files);
	json_decref(snapshot->texts);
	json_decref(snapshot->written);
	json_decref(snapshot->reached);
	g_free(snapshot);
}
