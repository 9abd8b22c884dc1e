/*
 * backlog.h - the commits that git does not have yet, kept in the store.
 *
 *	audit/work/N          {owner, date, entry}: a changeset, which becomes one commit
 *	audit/change/N/PATH   one of its writes
 *	audit/queue/N         an entry whose turn has come, with its changes
 *
 * A changeset is open until its owner gives it an entry. It then waits for all
 * earlier ones that wrote one of its paths. If that order cannot hold, because
 * someone else wrote a path between two of its writes, it is split in two.
 *
 * All of it is part of the caller's transaction.
 */
#pragma once

#include "history/batch.h"
#include "history/entry.h"
#include "store/store.h"

typedef struct Backlog Backlog;

Backlog *backlog_open(Store *store, Time now);
void backlog_free(Backlog *backlog);

/* Takes change. */
void backlog_write(Backlog *backlog, const char *owner, Change *change, const char *date);

/* Takes entry, and adds owner's changes to it. */
void backlog_commit(Backlog *backlog, const char *owner, json_t *entry);

/* Queues what every open changeset has so far. False if there was none. */
bool backlog_cut(Backlog *backlog);

/* Whether path has a write of ours that the last batch did not take. */
bool backlog_holds(const Backlog *backlog, const char *path);

/* Gives batch the head of the queue; it may run once this transaction is durable. */
void backlog_fill(Backlog *backlog, Batch *batch);

/* Drops the entries that batch has done. */
void backlog_drop(Backlog *backlog, const Batch *batch);
