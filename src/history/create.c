#include "history/create.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/keys.h"
#include "base/litter.h"
#include "history/edits.h"
#include "history/nested_repo.h"

static bool
write_ignore_file(Repo *repo, GError **err)
{
	if (file_exists(repo->root, ".gitignore"))
		return true;
	g_autofree char *never = repo_never_tracked();
	g_autofree char *text = g_strconcat("# Never in git.\n", never,
	    "\n# What editors leave behind.\n"
	    "*~\n*.sw[a-px]\n.#*\n\\#*#\n.DS_Store\n.obsidian/\n.trash/\n__pycache__/\n"
	    "\n# And sync programs.\n.stfolder/\n.stversions/\n.stignore\n.dropbox\n.dropbox.*\n*.tmp\n",
	    NULL);
	return file_deliver(repo->root, ".git", ".gitignore", text, strlen(text), err);
}

/* Skips litter; and a file with a key, of which the daemon tells the owner. */
static int
skip_unfit(const char *path, G_GNUC_UNUSED const char *pattern, void *repo)
{
	g_autoptr(FileEdit) file = edit_read(repo, path);
	return litter_is_in(path) || keys_find(path) ||
	    (file && keys_find_in(file->content));
}

static bool
commit_files(Repo *repo, GError **err)
{
	g_autoptr(git_index) index = NULL;
	g_autoptr(git_tree) tree = NULL;
	g_autoptr(git_signature) daemon = NULL;
	git_oid id;
	if (git_repository_index(&index, repo->git) < 0 ||
	    git_index_add_all(index, NULL, 0, skip_unfit, repo) < 0 ||
	    git_index_write_tree(&id, index) < 0 || git_index_write(index) < 0 ||
	    git_tree_lookup(&tree, repo->git, &id) < 0 ||
	    git_signature_now(&daemon, DAEMON_NAME, DAEMON_EMAIL) < 0 ||
	    git_commit_create(&id, repo->git, "HEAD", daemon, daemon, NULL,
	        "Set up the desk\n", tree, 0, NULL) < 0)
		return fail_git(err, "commit the new desk");
	return true;
}

bool
history_create(const char *path, GError **err)
{
	g_autoptr(Repo) repo = repo_open(path, true, err);
	if (!repo || !write_ignore_file(repo, err))
		return false;
	/* In an older desk the daemon makes them, once it has looked for losses. */
	return git_repository_head_unborn(repo->git) != 1 ||
	    (commit_files(repo, err) && nested_repos_make(repo->root, err));
}
