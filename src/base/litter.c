#include "base/litter.h"

#include <fnmatch.h>
#include <string.h>

#include "base/file.h"

/* clang-format off */
static const char *const leftovers[] = {
	/* Syncthing, Dropbox, Nextcloud, Resilio and iCloud. */
	".stfolder", ".stfolder.*", ".stversions", ".stignore", ".dropbox", ".dropbox.*",
	".sync", ".sync_*.db*", ".owncloudsync.log", ".nextcloudsync.log", ".*.icloud",
	/* Obsidian, editors and file managers. */
	".obsidian", ".trash", ".Trash-*", ".idea", ".vscode", ".*.sw[a-p]", ".#*",
	".~lock.*", "*.kate-swp", ".goutputstream-*", "*.save", "*.save.[0-9]", "*.bak",
	"Thumbs.db", "desktop.ini", ".DS_Store",
	"._*", ".nfs[0-9a-f]*", ".fuse_hidden*",
	/* patch and git mergetool. */
	"*.orig", "*.rej", "*_BACKUP_[0-9]*", "*_BASE_[0-9]*", "*_LOCAL_[0-9]*",
	"*_REMOTE_[0-9]*", NULL,
};
/* clang-format on */

/* Syncthing's mark, ownCloud's, and that of Dropbox, Nextcloud and Obsidian Sync. */
#define CONFLICT_MARK                                                                    \
	"\\.sync-conflict-\\d{8}-\\d{6}(-[A-Z0-9]*)?|_conflict-\\d{8}-\\d{6}|"           \
	" \\((.* )?(conflicted copy|case conflict|selective sync conflict)\\b.*\\)"

static bool
matches(const char *const *patterns, const char *name)
{
	for (; *patterns; patterns++)
		if (fnmatch(*patterns, name, 0) == 0)
			return true;
	return false;
}

char *
litter_original(const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	if (!strcasestr(name, "conflict"))
		return NULL;
	g_autoptr(GRegex) mark =
	    g_regex_new(CONFLICT_MARK, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
	g_autofree char *original =
	    g_regex_replace_literal(mark, name, -1, 0, "", 0, NULL);
	return original && !g_str_equal(original, name)
	    ? g_strdup_printf("%.*s%s", (int)(name - path), path, original)
	    : NULL;
}

bool
litter_is_in(const char *path)
{
	g_auto(GStrv) names = g_strsplit(path, "/", -1);
	for (char **name = names; *name; name++) {
		/* Dotfiles such as .gitignore belong in git, unless what follows the dot
		 * does not. */
		if (file_is_temporary(*name + strspn(*name, ".")) ||
		    matches(leftovers, *name))
			return true;
	}
	return false;
}
