/*
 * page_memory_data.c - gather a folder of memory/, or a file there and its changes.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/fact.h"
#include "base/file.h"
#include "base/layout.h"
#include "base/text.h"
#include "daemon/web/page_data.h"
#include "history/commit_info.h"
#include "memory/place.h"

#define ENTRIES 500
#define CHANGES 20
#define LARGEST_NOTE (4 * MIB)

/* One page looks at so many commits, on the main loop; "next" says where to go on. */
#define COMMITS_SEARCHED 1000

static void
read_folder(const Desk *desk, json_t *view, int dir, const char *from)
{
	g_autoptr(GPtrArray) names = file_list(dir, ".");
	json_t *entries = json_array();
	guint first = MIN(g_ascii_strtoull(from ?: "", NULL, 10), names->len);
	for (guint i = first; i < MIN(names->len, first + ENTRIES); i++) {
		const char *name = names->pdata[i];
		struct stat status;
		if (fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		bool folder = S_ISDIR(status.st_mode);
		g_autofree char *time =
		    time_format(status.st_mtime * G_TIME_SPAN_SECOND, desk->config->zone);
		json_array_append_new(entries,
		    json_pack("{ss+ ss++ ss*}", "name", name, folder ? "/" : "", "path",
		        field_str(view, "path"), "/", name, "time",
		        folder ? NULL : time));
	}
	json_object_set_new(view, "entries", entries);
	if (first + ENTRIES < names->len)
		json_object_set_new(view, "next", json_sprintf("%u", first + ENTRIES));
}

static int
add_diff_line(G_GNUC_UNUSED const git_diff_delta *delta,
    G_GNUC_UNUSED const git_diff_hunk *hunk, const git_diff_line *line, void *out)
{
	if (strchr(" +-", line->origin)) {
		g_string_append_len(g_string_append_c(out, line->origin), line->content,
		    (gssize)line->content_len);
		g_string_append(
		    out, g_str_has_suffix(((GString *)out)->str, "\n") ? "" : "\n");
	}
	return 0;
}

/* Either may be NULL, for no file. */
static json_t *
diff_of(GBytes *before, GBytes *after)
{
	size_t old_size = 0, new_size = 0;
	const char *old = before ? g_bytes_get_data(before, &old_size) : NULL;
	const char *new = after ? g_bytes_get_data(after, &new_size) : NULL;
	g_autoptr(GString) out = g_string_new(NULL);
	git_diff_buffers(old, old_size, NULL, new, new_size, NULL, NULL, NULL, NULL, NULL,
	    add_diff_line, out);
	g_autofree char *text = text_decode(out->str, out->len, NULL);
	return json_string(text);
}

static void
read_commits(const Desk *desk, Repo *repo, json_t *view, const char *from)
{
	const char *path = field_str(view, "path");
	json_t *changes = json_object_get(view, "changes");
	g_autoptr(git_commit) commit = NULL;
	git_oid id;
	if (!from || git_oid_fromstrp(&id, from) < 0 ||
	    git_commit_lookup(&commit, repo->git, &id) < 0)
		repo_tip(repo, &commit, NULL);
	git_oid now = repo_id_at(commit, path);
	for (int i = 0;
	     commit && i < COMMITS_SEARCHED && json_array_size(changes) < CHANGES; i++) {
		g_autoptr(git_commit) parent = NULL;
		git_commit_parent(&parent, commit, 0);
		bool same_tree = parent &&
		    git_oid_equal(git_commit_tree_id(parent), git_commit_tree_id(commit));
		git_oid was = same_tree ? now : repo_id_at(parent, path);
		if (!git_oid_equal(&was, &now)) {
			g_autoptr(GBytes) before =
			    git_oid_is_zero(&was) ? NULL : repo_read(repo, &was, NULL);
			g_autoptr(GBytes) after =
			    git_oid_is_zero(&now) ? NULL : repo_read(repo, &now, NULL);
			json_t *change = commit_info_read(commit, desk->config->zone);
			json_object_set_new(change, "diff", diff_of(before, after));
			json_array_append_new(changes, change);
		}
		now = was;
		git_commit_free(commit);
		commit = g_steal_pointer(&parent);
	}
	if (commit && !git_oid_is_zero(&now))
		field_set_str(view, "next", git_oid_tostr_s(git_commit_id(commit)));
}

/* A private note is not in git. Each version is a file, and so may the current one be. */
static void
read_versions(const Desk *desk, json_t *view, const char *folder, GBytes *current)
{
	g_autoptr(GPtrArray) names = file_list(desk->root, folder);
	g_autoptr(GBytes) after = g_bytes_ref(current);
	for (guint i = names->len; i-- > 0 && names->len - i <= CHANGES;) {
		g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
		GBytes *before = file_read_beneath(desk->root, path, LARGEST_NOTE, NULL);
		struct stat status = { 0 };
		fstatat(desk->root, path, &status, 0);
		g_autofree char *time =
		    time_format(status.st_mtime * G_TIME_SPAN_SECOND, desk->config->zone);
		if (!before || !after || !g_bytes_equal(before, after))
			json_array_append_new(json_object_get(view, "changes"),
			    json_pack("{ss ss so}", "subject", "Kept outside git", "time",
			        time, "diff", diff_of(before, after)));
		g_bytes_unref(after);
		after = before;
	}
}

bool
page_data_memory(Desk *desk, json_t *view, const char *path, const char *from)
{
	g_autofree char *whole = g_canonicalize_filename(path, "/");
	autoclose int fd = g_str_equal(whole + 1, path) && path_within(path, MEMORY_DIR)
	    ? file_open_beneath(desk->root, path, O_RDONLY | O_NONBLOCK)
	    : -1;
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return false;
	field_set_str(view, "path", path);
	field_set_str(view, "title", path);
	if (S_ISDIR(status.st_mode)) {
		read_folder(desk, view, fd, from);
		return true;
	}

	g_autoptr(GBytes) bytes = file_read_beneath(desk->root, path, LARGEST_NOTE, NULL);
	bool readable = bytes && bytes_are_text(bytes);
	g_autofree char *raw = readable
	    ? text_decode_bytes(bytes, NULL)
	    : g_strdup("[This is not text, or is too large to show.]");
	json_object_update_new(view,
	    json_pack("{ss sb s[]}", "text", raw, "stamped",
	        place_is_external(path) || fact_is_stamped(raw), "changes"));
	g_autofree char *versions = place_versions(path);
	g_autoptr(Repo) repo = readable ? repo_open(desk->path, false, NULL) : NULL;
	if (repo && versions)
		read_versions(desk, view, versions, bytes);
	else if (repo)
		read_commits(desk, repo, view, from);
	secrets_redact_json(desk->secrets, view);
	return true;
}
