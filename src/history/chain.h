/*
 * chain.h - new commits on top of the branch, in memory until they are published.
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
} Chain;

Chain *chain_new(Repo *repo, GError **err);
void chain_free(Chain *chain);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chain, chain_free)

/* One commit, in the person's name, of those Edits that git has not had meanwhile. */
bool chain_add_edits(Chain *chain, GPtrArray *edits, const char *date, GError **err);

/* The entry's commit; before it, one of whatever its changes found and git lacks. */
bool chain_add_entry(Chain *chain, const json_t *entry, GError **err);

/* Writes the commits, if there are any, and moves the branch as branch_move() does. */
bool chain_publish(Chain *chain, const char *mark, GError **err);
