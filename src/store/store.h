/*
 * store.h - all that a desk must not lose, and the lease on it.
 *
 * Whatever one callback of the main loop asks for here is one transaction: rows
 * and files change together, or after a crash not at all. Rows change at once;
 * files change, and store_then() fires, once the transaction is durable. All
 * that is asked while the disk is busy shares the next cycle (group commit):
 *
 *	prepare   write new files to spool/stage/; sync them
 *	commit    append one checksummed frame to the write-ahead log; sync it
 *	publish   rename the files into place
 *
 * Recovery repeats the last step. Nothing here fails by itself: if the disk
 * does, the store stops for good and says so, once, through StoreFailed.
 *
 * Paths are relative to the desk. Main thread only. Arguments are borrowed.
 */
#pragma once

#include "store/disk.h"
#include "store/table.h"

typedef struct Store Store;

typedef void StoreFailed(const GError *err, void *data);
typedef void StoreThen(void *data);

/* Takes the lease, or fails with EX_TEMPFAIL, and recovers. root must stay open. */
Store *store_open(
    int root, const Disk *disk, StoreFailed *failed, void *data, GError **err);

/* Waits for the disk, but fires no more callbacks. */
void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

/* The committed rows, for a reader without the lease. */
Table *store_peek(int root, GError **err);
bool store_is_leased(int root);

/* Whether it is leased, or is asleep under a supervisor that will wake it. */
bool store_is_attended(int root);

/* The store fails, with EX_DATAERR, once the desk is not at path. Call it first. */
void store_set_home(Store *store, const char *path);

/*
 * A desk can be moved, and on a shared mount a lease can be lost. So ask before changing
 * a file other than through the store; if the answer is no, the store has failed.
 */
bool store_confirm(Store *store);

/* For other threads: a descriptor whose sync fails once the lease is lost; or -1. */
int store_fence(const Store *store);

const Table *store_table(const Store *store);

/* Takes the reference to value. */
void store_put(Store *store, const char *key, json_t *value);
void store_delete(Store *store, const char *key);

/* Creates or overwrites a file whose name we chose. Its folders are made. */
void store_create(Store *store, const char *path, GBytes *bytes);

/*
 * Changes a file that a person may be editing, if it still holds before;
 * otherwise the person wins. NULL for before or after is "no such file".
 */
void store_replace(Store *store, const char *path, GBytes *before, GBytes *after);

/* A file as it will be once all that was asked is published. Follows no symlink. */
GBytes *store_read(Store *store, const char *path, size_t limit, GError **err);

/* Writes a line at offset in a file that only we write. Returns the new size. */
size_t store_append(Store *store, const char *path, size_t offset, const char *line);

/* Recovery may repeat these, so use them only on a name that is never used again. */
void store_move(Store *store, const char *from, const char *to);
void store_discard(Store *store, const char *path);

/* Renames now, unsynced. If a power cut undoes only the rename, recovery repeats it. */
bool store_claim(Store *store, const char *from, const char *to, GError **err);

/* Makes a folder's names durable before this transaction. */
void store_sync_dir(Store *store, const char *dir);

/* Calls then, in order, once this transaction is durable and published. */
void store_then(Store *store, StoreThen *then, void *data);

/* Ends this transaction with a snapshot and an empty log: deleted rows leave the disk. */
void store_checkpoint(Store *store);

/* False while a backup needs the log; a checkpoint is then left out. */
bool store_may_checkpoint(const Store *store);

/* How much a restart would have to replay. Only while it is not busy. */
size_t store_log_size(const Store *store);

bool store_is_busy(const Store *store);

/* The number of the next commit; it grows with each. */
guint64 store_cycles(const Store *store);
