/*
 * edits.h - how the files in the desk differ from what git has.
 */
#pragma once

#include <sys/stat.h>

#include "base/file.h"
#include "history/tree.h"

/* A larger file is left for its owner to commit or ignore. */
#define EDIT_LIMIT (32 * MIB)

typedef struct {
	char *path;
	char *original;      /* if it is a conflict copy, which is never read: of what */
	git_oid before;      /* what git had */
	git_filemode_t mode; /* 0 if the file is gone */
	GBytes *content;     /* NULL if it is gone, or too large */
	struct stat status;  /* from before it was read */
} FileEdit;

void edit_free(FileEdit *edit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileEdit, edit_free)

/* The file at path as git would take it, or NULL if it cannot be read. */
FileEdit *edit_read(Repo *repo, const char *path);

/* Adds to the set paths each one that `git status` would list against index. */
bool edits_suspect(Repo *repo, git_index *index, GHashTable *paths, GError **err);

/*
 * Takes paths out of the set, and returns a FileEdit for each file that differs from
 * tree. It leaves some in the set once it holds many bytes.
 */
GPtrArray *edits_find(Repo *repo, Tree *tree, GHashTable *paths, GError **err);
