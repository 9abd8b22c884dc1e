/*
 * repo.h - a desk's git repository, and libgit2 in the house's manner.
 *
 * A Repo is opened for one piece of work, on any thread, and then freed: a
 * person may change the repository at any time, so nothing of it is cached.
 */
#pragma once

#include <stdbool.h>

#include <git2.h>
#include <glib.h>

#define BRANCH "main"
#define BRANCH_REF "refs/heads/" BRANCH
#define DAEMON_NAME "nightdesk"
#define DAEMON_EMAIL "nightdesk@localhost"

#define PENDING_FOLDER "approvals/pending/"
#define APPROVED_FOLDER "approvals/approved/"
#define REJECTED_FOLDER "approvals/rejected/"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_commit, git_commit_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_config, git_config_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_diff, git_diff_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_index, git_index_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_reference, git_reference_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_revwalk, git_revwalk_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_signature, git_signature_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree, git_tree_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree_entry, git_tree_entry_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(git_buf, git_buf_dispose)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(git_strarray, git_strarray_dispose)

typedef struct Repo {
	git_repository *git;
	git_odb *objects;
	char *path;
	int root;  /* the desk */
	int dir;   /* its .git */
	int fence; /* -1, or borrowed from store_fence() */
} Repo;

/* With create, an empty repository is made if the desk at path has none. */
Repo *repo_open(const char *path, bool create, GError **err);
void repo_free(Repo *repo);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Repo, repo_free)

/* Like fail_errno(), with libgit2's reason. */
bool fail_git(GError **err, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same for an index that cannot be read: it names the setting at fault, if one is. */
bool fail_index(Repo *repo, GError **err);

/* Puts a new file in .git in the place of any other, and syncs it but not its folder. */
bool repo_draft(
    Repo *repo, const char *path, const void *bytes, size_t size, GError **err);

/* The branch's last commit; *tip is NULL if it has none yet. */
bool repo_tip(Repo *repo, git_commit **tip, GError **err);

/* The id of what a commit has at path; zero if nothing, or if commit is NULL. */
git_oid repo_id_at(const git_commit *commit, const char *path);

/* An object's content, followed by a NUL. */
GBytes *repo_read(Repo *repo, const git_oid *id, GError **err);

/* The id that these bytes have as a file; zero for NULL. */
git_oid repo_blob_id(GBytes *bytes);

/* Whether the daemon made the commit, though a person may have rebased it. */
bool repo_is_ours(const git_commit *commit);

/* The folders that are never in git, ending in NULL; and whether path is in one. */
extern const char *const repo_untracked_folders[];
bool repo_never_tracks(const char *path);

/* The same folders, as lines for a .gitignore. */
char *repo_never_tracked(void);

/* Whether `git add` would take a file that is not yet tracked, and it is no litter. */
bool repo_would_add(Repo *repo, const char *path);

/* Whether path is a request that is not closed, whose every change is a decision. */
bool repo_is_request(const char *path);

/* For a GHashTable whose keys start with a git_oid. */
guint repo_id_hash(const void *id);
gboolean repo_id_equal(const void *a, const void *b);
