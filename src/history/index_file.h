/*
 * index_file.h - change a few entries of git's index, and copy the rest as bytes.
 *
 * libgit2 takes a microsecond or two for each entry that it reads or writes, so a commit
 * would cost more with every note in the desk. See gitformat-index(5).
 */
#pragma once

#include "history/repo.h"

/*
 * The index at base, in the folder dir, with these git_index_entry; one of mode 0 removes
 * its path. A file takes the place of a folder, and a folder that of a file. base may be
 * missing. The result has no extensions, which are caches that git makes again.
 */
GBytes *index_file_patch(int dir, const char *base, const GArray *entries, GError **err);
