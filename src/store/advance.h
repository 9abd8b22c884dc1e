/*
 * advance.h - a few rows, written before their transaction is committed.
 *
 * spool/advance holds one frame, which is overwritten and never synced. It has
 * the number of the transaction that was open, so it counts only as long as the
 * log has not got that far. A torn one counts for nothing.
 */
#pragma once

#include "store/files.h"
#include "store/table.h"

/* Writes the rows with these keys as they now are. *fd is -1 at first, and stays open. */
bool advance_write(
    const Files *files, int *fd, const Table *table, GHashTable *keys, guint64 number);

/* Sets the rows that the log lacks, which ends at number. Returns their keys. */
GHashTable *advance_replay(int root, Table *table, guint64 number);
