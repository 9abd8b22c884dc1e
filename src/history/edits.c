#include "history/edits.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/error.h"
#include "base/litter.h"

#define ENOUGH_BYTES (16 * MIB)
#define ENOUGH_FILES 20000
#define MOST_LOOKS 8

void
edit_free(FileEdit *edit)
{
	g_free(edit->path);
	g_free(edit->original);
	g_bytes_unref(edit->content);
	g_free(edit);
}

static GBytes *
read_link(int dir, const char *name)
{
	char target[PATH_MAX];
	ssize_t size = readlinkat(dir, name, target, sizeof target);
	return size < 0 ? NULL : g_string_free_to_bytes(g_string_new_len(target, size));
}

FileEdit *
edit_read(Repo *repo, const char *path)
{
	g_autoptr(FileEdit) edit = g_new0(FileEdit, 1);
	edit->path = g_strdup(path);

	/* For git, nothing lies beyond a symlink, and a folder is no file. */
	g_autofree char *parent = g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(path);
	autoclose int dir = file_open_beneath(repo->root, parent, O_PATH | O_DIRECTORY);
	if (dir < 0 || fstatat(dir, name, &edit->status, AT_SYMLINK_NOFOLLOW) < 0) {
		bool gone = errno == ENOENT || errno == ENOTDIR || errno == ELOOP;
		return gone ? g_steal_pointer(&edit) : NULL;
	}

	mode_t mode = edit->status.st_mode;
	if (S_ISLNK(mode)) {
		edit->mode = GIT_FILEMODE_LINK;
		edit->content = read_link(dir, name);
	} else if (S_ISREG(mode)) {
		edit->mode =
		    mode & S_IXUSR ? GIT_FILEMODE_BLOB_EXECUTABLE : GIT_FILEMODE_BLOB;
		if ((size_t)edit->status.st_size > EDIT_LIMIT)
			return g_steal_pointer(&edit);
		edit->content = file_read_beneath(dir, name, EDIT_LIMIT, NULL);
	}
	return edit->mode && !edit->content ? NULL : g_steal_pointer(&edit);
}

bool
edits_suspect(Repo *repo, git_index *index, GHashTable *paths, GError **err)
{
	git_diff_options options = {
		.version = GIT_DIFF_OPTIONS_VERSION,
		.flags = GIT_DIFF_INCLUDE_UNTRACKED | GIT_DIFF_RECURSE_UNTRACKED_DIRS |
		    GIT_DIFF_IGNORE_SUBMODULES,
	};
	g_autoptr(git_diff) diff = NULL;
	/* libgit2 gives up if a file is replaced just as it reads it, as by the store. */
	for (int looks = 1;
	     git_diff_index_to_workdir(&diff, repo->git, index, &options) < 0; looks++)
		if (looks == MOST_LOOKS)
			return fail_git(err, "look for edits");
	for (size_t i = 0; i < git_diff_num_deltas(diff); i++) {
		const char *path = git_diff_get_delta(diff, i)->new_file.path;
		if (!g_str_has_suffix(path, "/")) /* another repository */
			g_hash_table_add(paths, g_strdup(path));
	}
	return true;
}

static FileEdit *
conflict_copy(Repo *repo, const char *path, const char *original)
{
	FileEdit *edit = g_new0(FileEdit, 1);
	edit->path = g_strdup(path);
	edit->original = g_strdup(original);
	edit->mode = file_exists(repo->root, path) ? GIT_FILEMODE_BLOB : 0;
	return edit;
}

static FileEdit *
compare(Repo *repo, const char *path, const TreeFile *known)
{
	g_autofree char *original = known->mode ? NULL : litter_original(path);
	if (original && !repo_never_tracks(path) && !litter_is_in(original))
		return conflict_copy(repo, path, original);
	if (known->mode == GIT_FILEMODE_COMMIT || repo_never_tracks(path) ||
	    repo_is_request(path) || (!known->mode && !repo_would_add(repo, path)))
		return NULL;
	g_autoptr(FileEdit) edit = edit_read(repo, path);
	if (!edit)
		return NULL;
	edit->before = known->id;
	git_oid id = repo_blob_id(edit->content);
	bool same = edit->mode == known->mode && git_oid_equal(&id, &known->id);
	return same ? NULL : g_steal_pointer(&edit);
}

static int
by_path(const void *a, const void *b)
{
	return strcmp((*(FileEdit *const *)a)->path, (*(FileEdit *const *)b)->path);
}

GPtrArray *
edits_find(Repo *repo, Tree *tree, GHashTable *paths, GError **err)
{
	g_autoptr(GPtrArray) edits =
	    g_ptr_array_new_with_free_func((GDestroyNotify)edit_free);
	size_t bytes = 0;
	GHashTableIter each;
	g_hash_table_iter_init(&each, paths);
	for (void *path; bytes < ENOUGH_BYTES && edits->len < ENOUGH_FILES &&
	     g_hash_table_iter_next(&each, &path, NULL);) {
		TreeFile known;
		if (!tree_get(tree, path, &known, err))
			return NULL;
		FileEdit *edit = compare(repo, path, &known);
		if (edit) {
			bytes += edit->content ? g_bytes_get_size(edit->content) : 0;
			g_ptr_array_add(edits, edit);
		}
		g_hash_table_iter_remove(&each);
	}
	g_ptr_array_sort(edits, by_path);
	return g_steal_pointer(&edits);
}
