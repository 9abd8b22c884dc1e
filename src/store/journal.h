/*
 * journal.h - the write-ahead log (spool/log) and its snapshot: commit, and recovery.
 *
 * What a crash leaves, and what recovery makes of it:
 *
 *	staged files, no frame        never happened: the files are deleted
 *	a torn last frame             the same: it is cut off
 *	a frame, not all published    it is published again
 *	a new snapshot, the old log   frames that the snapshot holds are skipped
 *
 * The lease is a lock on the log, and the log is written only through the
 * locked descriptor: on a network file system that fences a former holder. Its
 * renames are not fenced. So each holder has names of its own in spool/stage/, and
 * renames only what was there when it last held the lease, which the next holder
 * publishes or deletes before all else.
 *
 * One thread at a time.
 */
#pragma once

#include "store/publish.h"
#include "store/table.h"

typedef struct {
	Files files;
	Publisher *publisher;
	int log;
	int locks;                      /* see spool_lock.h */
	char *home, *log_path;          /* absolute, or NULL */
	size_t log_size, log_allocated; /* of its frames; with the blanks after them */
	guint64 number;                 /* of the last frame */
	guint32 holder_id;              /* random, on a shared mount */
} Journal;

/* What one group commit writes. */
typedef struct {
	GString *frame;
	GPtrArray *staged;  /* GBytes, named by journal_stage_path() for their index */
	GHashTable *synced; /* folders to sync first */
	GBytes *snapshot;   /* the rows as of this frame, to end the log with; or NULL */
} Cycle;

/* Takes the lease and recovers. Call journal_close() even if it fails. */
Table *journal_open(Journal *journal, const Disk *disk, int root, GError **err);
void journal_close(Journal *journal);

/* The committed rows. It takes no lease, and changes nothing. */
Table *journal_read(int root, GError **err);

char *journal_stage_path(const Journal *journal, guint64 number, guint index);

/* Whether the log still has its name and, if one is set, the desk its path. Any thread.
 */
bool journal_check_place(const Journal *journal, GError **err);
void journal_set_home(Journal *journal, const char *path);

/* As files_confirm(). */
bool journal_confirm(const Journal *journal, GError **err);

/* Prepares, commits and publishes the cycle as frame number + 1. */
bool journal_commit(Journal *journal, Cycle *cycle, GError **err);

/* The snapshot's rows, mapped, and the number of the last frame that it holds. */
GBytes *journal_map_snapshot(int root, guint64 *number, GError **err);
