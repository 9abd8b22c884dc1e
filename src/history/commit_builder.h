/*
 * commit_builder.h - new commits on top of the branch, in memory until they are
 * published.
 */
#pragma once

#include "history/edits.h"
#include "history/entry.h"

typedef struct {
	Repo *repo;
	git_commit *start; /* NULL on a branch without commits */
	git_oid tip;
	Tree *tree;
	Pack *pack;
	GHashTable *files;     /* path to TreeFile, for each that was set */
	GHashTable *overtaken; /* paths that a person has committed ahead of us */
} CommitBuilder;

CommitBuilder *commit_builder_new(Repo *repo, GError **err);
void commit_builder_free(CommitBuilder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CommitBuilder, commit_builder_free)

/* One commit, in the person's name, of those FileEdits that git has not had meanwhile. */
bool commit_builder_add_edits(
    CommitBuilder *builder, GPtrArray *edits, const char *date, GError **err);

/* The entry's commit; before it, one of whatever its changes found and git lacks. */
bool commit_builder_add_entry(CommitBuilder *builder, const json_t *entry, GError **err);

/* Writes the commits, if there are any, and moves the branch as branch_move() does. */
bool commit_builder_publish(CommitBuilder *builder, const char *mark, GError **err);
