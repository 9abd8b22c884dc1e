#include "history/branch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <git2/sys/repository.h>

#include "base/clock.h"
#include "base/error.h"
#include "history/edits.h"
#include "history/index_file.h"
#include "history/locks.h"

#define BASE OUR_GIT_DIR "base"
#define TIP OUR_GIT_DIR "tip"
#define NEXT_REF OUR_GIT_DIR "ref"
#define NEXT_INDEX OUR_GIT_DIR "index"
#define NEXT_OTHER OUR_GIT_DIR "other"
#define MARK OUR_GIT_DIR "mark"
#define BRANCH_LOCK BRANCH_REF ".lock"

static const struct {
	const char *file, *name;
	bool away;
} operations[] = {
	{ "rebase-merge", "rebase", true },
	{ "rebase-apply", "rebase", true },
	{ "BISECT_LOG", "bisect", false },
	{ "MERGE_HEAD", "merge", false },
	{ "CHERRY_PICK_HEAD", "cherry-pick", false },
	{ "REVERT_HEAD", "revert", false },
	{ "sequencer", "revert or cherry-pick", false },
};

/* Whether two paths are the same inode, or both missing. */
static bool
is_same_file(int dir, const char *one, const char *other)
{
	struct stat a = { 0 }, b = { 0 };
	fstatat(dir, one, &a, 0);
	fstatat(dir, other, &b, 0);
	return a.st_ino == b.st_ino;
}

static bool
relink(int dir, const char *from, const char *to, GError **err)
{
	return remove_path(dir, to, err) &&
	    (link_path(dir, from, to) || errno == ENOENT ||
	        fail_errno(err, "link .git/%s", to));
}

static bool
head_is_elsewhere(int dir)
{
	g_autofree char *head = file_read_text(dir, "HEAD", 4 * KIB, NULL);
	return head && !g_str_equal(g_strchomp(head), "ref: " BRANCH_REF);
}

static bool
fail_locked(const char *lock, GError **err)
{
	return fail(
	    err, EX_TEMPFAIL, ".git/%s exists; if no git is running, remove it", lock);
}

static bool
check_no_operation(int dir, GError **err)
{
	for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
		if (file_exists(dir, operations[i].file))
			return fail(err, EX_TEMPFAIL,
			    "a git %s is under way; finish or abort it",
			    operations[i].name);
	return !head_is_elsewhere(dir) ||
	    fail(err, EX_TEMPFAIL,
	        "the desk is not on the branch " BRANCH "; run 'git switch " BRANCH "'");
}

/* A `git status` holds the index for a moment, which is no reason to pause. */
static bool
wait_for_lock(int dir, const char *lock, GError **err)
{
	for (gulong pause = 1000; lock_is_foreign(dir, lock); pause *= 2) {
		if (pause > 100 * G_TIME_SPAN_MILLISECOND)
			return fail_locked(lock, err);
		g_usleep(pause);
	}
	return true;
}

static bool
take(int dir, const char *lock, GError **err)
{
	if (lock_take(dir, lock))
		return true;
	return errno == EEXIST ? fail_locked(lock, err)
	                       : fail_errno(err, "create .git/%s", lock);
}

static bool
release_locks(int dir, GError **err)
{
	bool released = lock_release(dir, BRANCH_LOCK, err);
	return lock_release(dir, INDEX_LOCK, released ? err : NULL) && released;
}

/* The caller holds index.lock. */
static bool
install_index(int dir, GError **err)
{
	if (!file_exists(dir, NEXT_INDEX))
		return true;
	unlinkat(dir, TIP, 0);
	if (!is_same_file(dir, BASE, "index"))
		return remove_path(dir, NEXT_INDEX, err);
	if (renameat(dir, NEXT_INDEX, dir, "index") < 0)
		return fail_errno(err, "write .git/index");
	return relink(dir, "index", BASE, err);
}

/* Remove ref last: a mark or an index without it would count as a completed move. */
static bool
abandon_move(int dir, GError **err)
{
	return remove_path(dir, MARK, err) && remove_path(dir, NEXT_INDEX, err) &&
	    remove_path(dir, NEXT_INDEX ".lock", err) &&
	    sync_path(dir, OUR_GIT_DIR, err) && remove_path(dir, NEXT_REF, err);
}

bool
branch_recover(Repo *repo, char **mark, GError **err)
{
	int dir = repo->dir;
	if (!locks_prepare(dir, err) ||
	    (file_exists(dir, NEXT_REF) && !abandon_move(dir, err)) ||
	    !release_locks(dir, err))
		return false;
	pack_release(repo);
	if (file_exists(dir, NEXT_INDEX)) {
		bool installed = take(dir, INDEX_LOCK, err) && install_index(dir, err);
		if (!release_locks(dir, installed ? err : NULL) || !installed)
			return false;
	}
	*mark = file_read_text(dir, MARK, KIB, NULL);
	return true;
}

git_index *
branch_index(Repo *repo, GError **err)
{
	g_autofree char *path = g_build_filename(repo->path, ".git", BASE, NULL);
	g_autoptr(git_index) index = NULL;
	if (git_index_open(&index, path) < 0 ||
	    git_repository_set_index(repo->git, index) < 0 ||
	    git_index_set_caps(index, GIT_INDEX_CAPABILITY_FROM_OWNER) < 0) {
		fail_index(repo, err);
		return NULL;
	}
	return g_steal_pointer(&index);
}

static bool
check_nothing_staged(Repo *repo, const git_commit *tip, GError **err)
{
	g_autoptr(git_index) index = branch_index(repo, err);
	g_autoptr(git_tree) tree = NULL;
	g_autoptr(git_diff) diff = NULL;
	if (!index)
		return false;
	if ((tip && git_commit_tree(&tree, tip) < 0) ||
	    git_diff_tree_to_index(&diff, repo->git, tree, index, NULL) < 0)
		return fail_git(err, "read .git/index");
	return git_diff_num_deltas(diff) == 0 ||
	    fail(err, EX_TEMPFAIL, "changes are staged in git; commit or unstage them");
}

/* The tip file is only a hint that saves reading a large index, so it needs no sync. */
static void
remember_tip(int dir, const git_oid *id)
{
	unlinkat(dir, TIP, 0);
	autoclose int fd = openat(dir, TIP, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	if (fd >= 0)
		file_write_all(fd, git_oid_tostr_s(id), GIT_OID_HEXSZ);
}

bool
branch_is_free(Repo *repo, GError **err)
{
	return check_no_operation(repo->dir, err) &&
	    wait_for_lock(repo->dir, INDEX_LOCK, err) &&
	    wait_for_lock(repo->dir, BRANCH_LOCK, err);
}

/* Look at the index first: the tip file is removed before base is linked to another. */
bool
branch_index_is_clean(const Repo *repo, const git_commit *tip)
{
	g_autofree char *known = tip && is_same_file(repo->dir, BASE, "index")
	    ? file_read_text(repo->dir, TIP, KIB, NULL)
	    : NULL;
	return known && g_str_equal(known, git_oid_tostr_s(git_commit_id(tip)));
}

bool
branch_check(Repo *repo, const git_commit *tip, bool *touched, GError **err)
{
	int dir = repo->dir;
	if (!branch_is_free(repo, err))
		return false;

	*touched = !branch_index_is_clean(repo, tip);
	if (!*touched)
		return true;
	unlinkat(dir, TIP, 0);
	if (!relink(dir, "index", BASE, err) || !check_nothing_staged(repo, tip, err))
		return false;
	if (tip)
		remember_tip(dir, git_commit_id(tip));
	return true;
}

/* The entry gets the file's times if the file has this content, so that git need not read
 * it. */
static git_index_entry
index_entry(Repo *repo, const char *path, const TreeFile *file)
{
	git_index_entry entry = { .path = path, .id = file->id, .mode = file->mode };
	g_autoptr(FileEdit) now = edit_read(repo, path);
	git_oid id = repo_blob_id(now ? now->content : NULL);
	if (now && git_oid_equal(&id, &file->id)) {
		const struct stat *is = &now->status;
		entry.ctime = (git_index_time){ is->st_ctim.tv_sec, is->st_ctim.tv_nsec };
		entry.mtime = (git_index_time){ is->st_mtim.tv_sec, is->st_mtim.tv_nsec };
		entry.dev = is->st_dev;
		entry.ino = is->st_ino;
		entry.uid = is->st_uid;
		entry.gid = is->st_gid;
		entry.file_size = is->st_size;
	}
	return entry;
}

static bool
prepare_index(Repo *repo, GHashTable *files, GError **err)
{
	if (!g_hash_table_size(files))
		return true;
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(git_index_entry));
	GHashTableIter each;
	g_hash_table_iter_init(&each, files);
	for (void *path, *file; g_hash_table_iter_next(&each, &path, &file);) {
		git_index_entry entry = index_entry(repo, path, file);
		g_array_append_val(entries, entry);
	}
	g_autoptr(GBytes) index = index_file_patch(repo->dir, BASE, entries, err);
	return index &&
	    repo_draft(repo, NEXT_INDEX, g_bytes_get_data(index, NULL),
	        g_bytes_get_size(index), err);
}

static bool
draft_ref(Repo *repo, const char *path, const git_oid *id, GError **err)
{
	g_autofree char *line = g_strconcat(git_oid_tostr_s(id), "\n", NULL);
	return repo_draft(repo, path, line, strlen(line), err);
}

static bool
prepare(
    Repo *repo, const git_oid *next, GHashTable *files, const char *mark, GError **err)
{
	int dir = repo->dir;
	if (!draft_ref(repo, NEXT_REF, next, err) || !sync_path(dir, OUR_GIT_DIR, err))
		return false;
	if (prepare_index(repo, files, err) &&
	    repo_draft(repo, MARK, mark, strlen(mark), err))
		return sync_path(dir, OUR_GIT_DIR, err);
	/* If the lease is lost ref may be gone, and the index would pass for a move's. */
	unlinkat(dir, NEXT_INDEX, 0);
	return false;
}

static void
append_reflog(int dir, const char *path, const git_oid *from, const git_oid *to)
{
	g_autofree char *old = g_strdup(git_oid_tostr_s(from));
	g_autofree char *line = g_strdup_printf("%s %s " DAEMON_NAME " <" DAEMON_EMAIL
	                                        "> %" G_GINT64_FORMAT " +0000\tcommit\n",
	    old, git_oid_tostr_s(to), g_get_real_time() / G_USEC_PER_SEC);
	autoclose int fd = openat(dir, path, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (fd >= 0)
		file_write_all(fd, line, strlen(line));
}

/* The caller holds the locks of the index and the branch. */
static bool
swap(Repo *repo, const git_commit *tip, const git_oid *next, GError **err)
{
	int dir = repo->dir;
	git_oid expected = tip ? *git_commit_id(tip) : (git_oid){ 0 }, actual = { 0 };
	git_reference_name_to_id(&actual, repo->git, BRANCH_REF);
	if (!check_no_operation(dir, err))
		return false;
	if (!git_oid_equal(&expected, &actual) || !is_same_file(dir, BASE, "index"))
		return fail(err, EX_TEMPFAIL, "git is in use");

	if (renameat(dir, NEXT_REF, dir, BRANCH_REF) < 0)
		return fail_errno(err, "write .git/" BRANCH_REF);
	append_reflog(dir, "logs/" BRANCH_REF, &expected, next);
	append_reflog(dir, "logs/HEAD", &expected, next);
	if (!install_index(dir, err))
		return false;
	remember_tip(dir, next);
	return true;
}

bool
branch_move(Repo *repo, const git_commit *tip, const git_oid *next, GHashTable *files,
    const char *mark, GError **err)
{
	int dir = repo->dir;
	bool moved = prepare(repo, next, files, mark, err) &&
	    take(dir, INDEX_LOCK, err) && take(dir, BRANCH_LOCK, err) &&
	    swap(repo, tip, next, err);
	moved &= release_locks(dir, moved ? err : NULL);
	pack_release(repo);
	return moved && sync_path(dir, "refs/heads", err) && sync_path(dir, ".", err);
}

/* The caller holds the ref's lock. */
static bool
swap_other(Repo *repo, const char *name, const git_oid *from, GError **err)
{
	git_oid actual = { 0 };
	git_reference_name_to_id(&actual, repo->git, name);
	if (!git_oid_equal(from, &actual))
		return fail(err, EX_TEMPFAIL, "git is in use");
	return renameat(repo->dir, NEXT_OTHER, repo->dir, name) == 0 ||
	    fail_errno(err, "write .git/%s", name);
}

bool
branch_move_other(
    Repo *repo, const char *name, const git_oid *from, const git_oid *to, GError **err)
{
	int dir = repo->dir;
	g_autofree char *lock = g_strconcat(name, ".lock", NULL),
	                *folder = g_path_get_dirname(name);
	if (!lock_release(dir, lock, err))
		return false;
	if (git_oid_equal(from, to))
		return true;
	bool moved = file_make_dirs(dir, folder, err) &&
	    draft_ref(repo, NEXT_OTHER, to, err) && take(dir, lock, err) &&
	    swap_other(repo, name, from, err);
	moved &= lock_release(dir, lock, moved ? err : NULL);
	return moved && sync_path(dir, folder, err);
}

void
branch_note_repack(int root)
{
	g_autofree char *tip = file_read_text(root, ".git/" TIP, KIB, NULL);
	g_autofree char *earlier = file_read_text(root, REPACKED_TIPS, 16 * MIB, NULL);
	if (!tip || strlen(tip) != GIT_OID_HEXSZ)
		return;
	g_autofree char *tips = g_strconcat(earlier ? earlier : "", tip, "\n", NULL);
	file_deliver(root, ".git/" OUR_GIT_DIR, REPACKED_TIPS, tips, strlen(tips), NULL);
}

bool
branch_is_away(int root)
{
	autoclose int dir = openat(root, ".git", O_PATH | O_DIRECTORY | O_CLOEXEC);
	for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
		if (operations[i].away && file_exists(dir, operations[i].file))
			return true;
	return head_is_elsewhere(dir);
}

static bool
changed_between(int dir, const char *path, gint64 from, gint64 to)
{
	struct stat status;
	if (fstatat(dir, path, &status, 0) < 0)
		return false;
	Time time = time_from_timespec(status.st_mtim);
	/* Allow a second more: the file may have changed since the caller read the clock.
	 */
	return time >= from && time <= to + G_TIME_SPAN_SECOND;
}

/* `git switch` changes the files under index.lock, and HEAD only a moment after. */
bool
branch_is_in_flux(int root, gint64 since, gint64 now)
{
	autoclose int dir = openat(root, ".git", O_PATH | O_DIRECTORY | O_CLOEXEC);
	gint64 long_ago = MAX(since, now - 10 * G_TIME_SPAN_SECOND);
	gint64 just_now = MAX(since, now - 100 * G_TIME_SPAN_MILLISECOND);
	return (changed_between(dir, INDEX_LOCK, long_ago, now) &&
	           lock_is_foreign(dir, INDEX_LOCK)) ||
	    (changed_between(dir, "index", just_now, now) &&
	        !(is_same_file(dir, BASE, "index") && file_exists(dir, TIP)));
}
