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

typedef struct {
	bool external, private;
} ListingLabels;

/*
 * Lines of size, tab and path, two levels deep. folder is at path, and open. Names
 * with a label that *labels lacks are only counted, unless the folder itself has that
 * label. *labels becomes those of the names that are shown.
 */
char *listing_render(int folder, const char *path, ListingLabels *labels);

/* The file at path, or all below it, sorted; NULL if there are more than most. */
GPtrArray *listing_files(int root, const char *path, guint most);
