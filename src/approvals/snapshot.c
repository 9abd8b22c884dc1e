#include "approvals/snapshot.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/layout.h"

#define MAX_FILES 20000

/* Bytes that are hashed. Past them a file is known by its inode and change time. */
#define MAX_HASHED (8 * MIB)

#define SEPARATORS " \t\r\n\"'`,;:=<>|&()[]{}@"

typedef struct {
	const char *desk;
	char *work; /* its real path */
	int work_fd;
	GHashTable *tried;   /* names */
	GHashTable *visited; /* real paths, under the name in hand */
	size_t files, hashed;
	json_t *digests;
} Snapshot;

/* path's place in work/, or NULL. */
static const char *
relative_path(const Snapshot *snapshot, const char *path)
{
	const char *rest = path_within(path, snapshot->work);
	return rest && !*rest ? "." : rest;
}

static void
sum_text(GChecksum *sum, const char *text)
{
	g_checksum_update(sum, (const guchar *)text, (gssize)strlen(text) + 1);
}

static void
sum_file(
    Snapshot *snapshot, GChecksum *sum, const char *relative, const struct stat *status)
{
	g_autoptr(GBytes) bytes = file_read_beneath(
	    snapshot->work_fd, relative, MAX_HASHED - snapshot->hashed, NULL);
	g_autofree char *identity = bytes
	    ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes)
	    : g_strdup_printf("%ju %jd %jd.%ld", (uintmax_t)status->st_ino,
	          (intmax_t)status->st_size, (intmax_t)status->st_ctim.tv_sec,
	          status->st_ctim.tv_nsec);
	snapshot->hashed += bytes ? g_bytes_get_size(bytes) : 0;
	sum_text(sum, identity);
}

static void
sum_path(Snapshot *snapshot, GChecksum *sum, const char *path)
{
	g_autofree char *real =
	    ++snapshot->files <= MAX_FILES ? realpath(path, NULL) : NULL;
	const char *relative = real ? relative_path(snapshot, real) : NULL;
	sum_text(sum, relative ? relative : real ? real : "");
	struct stat status;
	if (!relative || lstat(real, &status) < 0 ||
	    !g_hash_table_add(snapshot->visited, g_strdup(real)))
		return;
	if (!S_ISDIR(status.st_mode)) {
		sum_file(snapshot, sum, relative, &status);
		return;
	}

	g_autofree struct dirent **entries = NULL;
	int count = scandir(real, &entries, NULL, alphasort);
	for (int i = 0; i < count; i++) {
		g_autofree struct dirent *entry = entries[i];
		if (g_str_equal(entry->d_name, ".") || g_str_equal(entry->d_name, ".."))
			continue;
		g_autofree char *inner = g_build_filename(real, entry->d_name, NULL);
		sum_text(sum, entry->d_name);
		sum_path(snapshot, sum, inner);
	}
}

static void
add_path(Snapshot *snapshot, const char *base, const char *name, bool word)
{
	g_autofree char *path = g_build_filename(*name == '/' ? "/" : base, name, NULL);
	g_autofree char *real = realpath(path, NULL);
	if (!real)
		return;
	g_autofree char *spelled = g_canonicalize_filename(path, "/");
	const char *relative = relative_path(snapshot, spelled);
	if (!relative && !(relative = relative_path(snapshot, real)))
		return;

	/* In prose "work" and "kept" are words, and those folders keep changing. */
	g_autofree char *raw = g_strconcat("work/", relative, NULL);
	if (word && (g_str_equal(relative, ".") || g_str_equal(raw, KEPT_DIR)))
		return;

	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	g_autofree char *shown = g_utf8_make_valid(raw, -1);
	if (field_str(snapshot->digests, shown))
		sum_text(sum, field_str(snapshot->digests, shown));
	g_hash_table_remove_all(snapshot->visited);
	sum_path(snapshot, sum, path);
	field_set_str(snapshot->digests, shown, g_checksum_get_string(sum));
}

static void
add_name(Snapshot *snapshot, const char *name, bool word)
{
	if (!*name || strnlen(name, PATH_MAX) == PATH_MAX ||
	    (word && !g_hash_table_add(snapshot->tried, g_strdup(name))))
		return;
	add_path(snapshot, snapshot->work, name, word);
	if (g_str_has_prefix(name, "work/"))
		add_path(snapshot, snapshot->desk, name, word);
}

static void
add_value(Snapshot *snapshot, json_t *value)
{
	for (size_t i = 0; i < json_array_size(value); i++)
		add_value(snapshot, json_array_get(value, i));
	const char *key;
	json_t *member;
	json_object_foreach(value, key, member)
		add_value(snapshot, member);

	const char *text = json_string_value(value);
	if (!text)
		return;
	add_name(snapshot, text, false);
	g_auto(GStrv) words = g_strsplit_set(text, SEPARATORS, -1);
	for (char **word = words; *word && words[1]; word++)
		add_name(snapshot, *word, true);
}

json_t *
snapshot_take(const char *desk, const json_t *args, GError **err)
{
	g_autofree char *path = g_build_filename(desk, "work", NULL);
	g_autofree char *work = realpath(path, NULL);
	g_autoptr(json_t) digests = json_object();
	if (!work)
		return g_steal_pointer(&digests);

	autoclose int work_fd = open(work, O_PATH | O_DIRECTORY | O_CLOEXEC);
	g_autoptr(GHashTable) tried =
	    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) visited =
	    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	Snapshot snapshot = { .desk = desk,
		.work = work,
		.work_fd = work_fd,
		.tried = tried,
		.visited = visited,
		.digests = digests };
	add_value(&snapshot, (json_t *)args);
	if (snapshot.files > MAX_FILES) {
		fail(err, EX_DATAERR,
		    "the arguments name more than %d files in work/; name fewer, or an archive",
		    MAX_FILES);
		return NULL;
	}
	return g_steal_pointer(&digests);
}
