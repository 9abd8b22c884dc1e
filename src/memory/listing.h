/*
 * listing.h - the files in a folder, through no symlink and without dotfiles.
 *
 * Nothing here looks at more names than it has room for.
 */
#pragma once

#include <dirent.h>
#include <stdbool.h>

#include <glib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

/* NULL if path is not a folder. */
DIR *listing_open(int dir, const char *path);

/*
 * Lines of size, tab and path, two levels deep. folder is at path, and open. Sets
 * *external if a name in them may have come from outside.
 */
char *listing_render(int folder, const char *path, bool *external);

/* The file at path, or all below it, sorted; NULL if there are more than most. */
GPtrArray *listing_files(int root, const char *path, guint most);
