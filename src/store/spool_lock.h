/*
 * spool_lock.h - how a command holds off parts of a daemon that goes on working.
 *
 * Each lock is a byte of spool/locks. The daemon shares it while it does that kind of
 * work; a command takes it for itself. It ends with its descriptor, so a command that is
 * killed holds nothing.
 */
#pragma once

#include <stdbool.h>

#include <glib.h>

/* These numbers are offsets in the file. */
typedef enum {
	SPOOL_LOCK_UPKEEP = 0,      /* git commits, repacks and retention */
	SPOOL_LOCK_CHECKPOINTS = 1, /* whatever shortens the log */
	SPOOL_LOCK_COMMITS = 2,     /* every change that the store makes */
	SPOOL_LOCK_TURN = 3,        /* among the commands; the daemon has no part in it */
} SpoolLock;

/* Each thread needs a descriptor of its own. */
int spool_lock_open(int root);

/* Without wait, false if a command has it. */
bool spool_lock_share(int fd, SpoolLock lock, bool wait);

void spool_lock_release(int fd, SpoolLock lock);

/* Whether a command has it now. */
bool spool_lock_is_taken(int root, SpoolLock lock);

/* Unless a command has it, sets *fd to a descriptor that shares SPOOL_LOCK_UPKEEP. */
bool spool_lock_share_upkeep(int root, int *fd);

/* For a command: a descriptor that has SPOOL_LOCK_TURN, once no other has. */
int spool_lock_take_turn(int root, GError **err);

/* Takes a further lock with that descriptor, once the daemon lets go of it. */
bool spool_lock_take(int fd, SpoolLock lock, GError **err);
