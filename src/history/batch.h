/*
 * batch.h - one turn at git: commit what waits, then look for a person's edits.
 *
 * A batch shares nothing with its maker, so that it can run on a thread. Each
 * entry is committed exactly once, provided that the maker offers the entries in
 * the same order until it has durably dropped those that are done.
 */
#pragma once

#include "history/edits.h"

typedef struct {
	char *path; /* of the desk */
	char *date; /* for the edits, as entry_date() gives */
	int fence;  /* as a Repo's */

	GPtrArray *edits;     /* to commit first: some that an earlier batch found */
	GPtrArray *keys;      /* a name, never used again, for each entry */
	GPtrArray *entries;   /* as text */
	bool partial;         /* more entries wait, so a changed file may be theirs */
	GHashTable *suspects; /* paths that may have been edited */
	bool suspect_all;

	/* What came of it. The suspects that were not looked at remain. */
	guint done;       /* this many entries are in git */
	GPtrArray *found; /* FileEdits; NULL unless it came to look for them */
	GError *error;    /* EX_TEMPFAIL: a person is using git */
} Batch;

Batch *batch_new(const char *path);
void batch_free(Batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)

void batch_run(Batch *batch);
