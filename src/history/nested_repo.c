#include "history/nested_repo.h"

#include <string.h>

#include "base/file.h"
#include "history/repo.h"

bool
nested_repo_exists(int root, const char *folder)
{
	g_autofree char *head = g_build_filename(folder, ".git/HEAD", NULL);
	return file_exists(root, head);
}

/* Makes the folders each time, since sync programs drop empty ones. */
static bool
make(int root, const char *folder, GError **err)
{
	static const char unborn[] = "ref: " BRANCH_REF "\n";
	g_autofree char *git = g_build_filename(folder, ".git", NULL);
	g_autofree char *objects = g_build_filename(git, "objects", NULL);
	g_autofree char *refs = g_build_filename(git, "refs", NULL);
	g_autofree char *head = g_build_filename(git, "HEAD", NULL);
	return file_make_dirs(root, objects, err) && file_make_dirs(root, refs, err) &&
	    (file_exists(root, head) ||
	        file_deliver(root, git, head, unborn, strlen(unborn), err));
}

bool
nested_repos_make(int root, GError **err)
{
	bool made = true;
	for (const char *const *folder = repo_untracked_folders; *folder; folder++)
		made &= make(root, *folder, made ? err : NULL);
	return made;
}
