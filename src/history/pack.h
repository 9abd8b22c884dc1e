/*
 * pack.h - many new git objects, written as one pack.
 *
 * A loose object costs a file and a sync; one in a pack costs little more than
 * its hash. libgit2 would search for deltas and then hash everything again, so
 * we write the format (gitformat-pack(5)) ourselves.
 */
#pragma once

#include "base/file.h"
#include "history/repo.h"

/* A pack is built in memory, so more than this goes in several. */
#define PACK_LIMIT (64 * MIB)

typedef struct Pack Pack;

Pack *pack_new(void);
void pack_free(Pack *pack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pack, pack_free)

/* Objects of one series, such as a path, are stored as differences. It may be NULL. */
git_oid pack_add(Pack *pack, git_object_t type, GBytes *content, const char *series);

size_t pack_size(const Pack *pack);

/*
 * Makes the objects durable, and empties pack. Nothing refers to them yet, so
 * they are locked against `git gc` until pack_release().
 */
bool pack_write(Pack *pack, Repo *repo, GError **err);
void pack_release(Repo *repo);

/* Removes the parts of packs that a crash, ours or git's, has left. */
void pack_remove_unfinished(Repo *repo);

/* How many packs the desk has. */
guint pack_count(int root);
