/*
 * tree.h - a git tree that is changed in memory, commit after commit.
 *
 * A folder is read when a path first leads through it, and written only if
 * something in it changed.
 */
#pragma once

#include "history/pack.h"

/* All zero is "no such file". */
typedef struct {
	git_oid id;
	git_filemode_t mode;
} TreeFile;

typedef struct Tree Tree;

/* The tree of commit, or an empty one for NULL. repo must outlive it. */
Tree *tree_open(Repo *repo, const git_commit *commit);
void tree_free(Tree *tree);

bool tree_get(Tree *tree, const char *path, TreeFile *file, GError **err);

/* Whatever is in the way goes, and so does a folder that becomes empty. */
bool tree_set(Tree *tree, const char *path, const TreeFile *file, GError **err);

/* Adds the folders that changed to pack, and returns the root's id. */
git_oid tree_write(Tree *tree, Pack *pack);

/* Appends one entry of a tree object. name need not end at length. */
void tree_append_entry(
    GString *out, const char *name, size_t length, const TreeFile *file);
