/*
 * follow.h - hear of a thread's records, and of its live text, in the order of events.
 *
 * It works on the main loop, and only reads. The records are complete; the live text is
 * a preview of the next record, and may be missing in part or altogether.
 */
#pragma once

#include <sys/types.h>

#include "cli/cli.h"

typedef struct Follower Follower;

typedef struct {
	void (*record)(const json_t *record, void *data);
	void (*piece)(const json_t *piece, void *data); /* as in sys/live_socket.h */
	void (*settled)(void *data);                    /* there is no more for now */
	void *data;
} FollowHooks;

/* From an offset in its transcript, which need not exist; or with -1, from its end. */
Follower *follow_start(
    const Cli *cli, const char *thread, off_t from, FollowHooks hooks, GError **err);

/* Calls the hooks for all that has happened, now. Not from within one. */
void follow_catch_up(Follower *follower);

void follow_end(Follower *follower);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Follower, follow_end)
